# shellcheck shell=bash disable=SC2034
# What the jobs share: installing what is missing, and building. Sourced, never run.
# Everything but a job's own result goes to stderr.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly root
readonly torch_version=2.14.1
readonly current_torch_version=2.16.0 # only the nightly job needs it, and conda-forge lacks it
readonly build_packages=(
  g++ cmake ninja-build libboost-graph-dev libcli11-dev libfmt-dev
  nlohmann-json3-dev libtomlplusplus-dev libgtest-dev libgmock-dev librapidcheck-dev
  libbenchmark-dev
)

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 3
}

# The real one obeys OMP_NUM_THREADS, which people set for PyTorch.
nproc() { env -u OMP_NUM_THREADS nproc; }

have() { command -v "$1" >/dev/null; }

# in_turn NAME COMMAND...: the nightly jobs run side by side, and share what is built or installed.
in_turn() {
  mkdir -p "$root/build"
  {
    flock 9
    "${@:2}" 9>&-
  } 9>"$root/build/$1.lock"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  local as_root=()
  if ((EUID != 0)); then
    have sudo || die "cannot run 'apt-get $*': this is not root, and there is no sudo"
    as_root=(sudo)
  fi
  in_turn apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q "$@" >&2
}

refresh_package_lists() {
  if [[ -z ${package_lists_are_fresh:-} ]]; then
    # One unreachable source should not stop us: the install says if something is really missing.
    apt_get update || true
    package_lists_are_fresh=yes
  fi
}

install_packages() {
  if ! have dpkg-query; then
    say "This is not Debian or Ubuntu, so these are taken to be installed: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    say "Installing ${missing[*]}"
    refresh_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}"
  fi
}

# Sets `clang` to a major version. 19 comes first, because it defines the project's formatting.
choose_clang() {
  for clang in 19 18 17 16 20 21 22; do
    have "clang++-$clang" && return
    refresh_package_lists
    [[ $(LC_ALL=C apt-cache policy "clang-$clang") =~ Candidate:\ [0-9] ]] && return
  done
  die "found no Clang 16 or newer, installed or installable"
}

# configure PRESET: `release` takes the default compiler, and the others Clang.
configure() {
  local options=()
  install_packages "${build_packages[@]}"
  if [[ $1 != release ]]; then
    choose_clang
    install_packages "clang-$clang" "libclang-rt-$clang-dev" "llvm-$clang"
    options=("-DCMAKE_CXX_COMPILER=clang++-$clang")
  elif [[ -z ${CXX:-} ]] && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
    install_packages g++-12
    options=(-DCMAKE_CXX_COMPILER=g++-12)
  fi
  in_turn "$1" cmake -S "$root" --preset "$1" --log-level=WARNING "${options[@]}" >&2
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  say "Building ${*:-everything} in build/$preset"
  configure "$preset"
  in_turn "$preset" cmake --build "$root/build/$preset" \
    --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}" >&2
}

# Exports VIEWSMITH_BINARY: the one that was given, or else a fresh build.
provide_binary() {
  if [[ -z ${VIEWSMITH_BINARY:-} ]]; then
    build release viewsmith
    export VIEWSMITH_BINARY=$root/build/release/viewsmith
  fi
}

# Prints the name of a program that makes conda environments, or fails.
conda_tool() {
  local tool
  for tool in micromamba mamba conda; do
    have "$tool" && echo "$tool" && return
  done
  return 1
}

# conda_install DIR SPEC...
conda_install() {
  say "Installing ${*:2} from conda-forge into $1"
  rm -rf "$1"
  "$(conda_tool)" create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
}

# pip_install DIR REQUIREMENT...
pip_install() {
  say "Installing ${*:2} with pip into $1"
  install_packages python3-venv
  python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}" >&2
}

has_torch() { "$1" -c 'import numpy, torch' 2>/dev/null; }

# Exports VIEWSMITH_PYTHON: an interpreter that has PyTorch and NumPy.
provide_torch() {
  local own=$root/build/torch
  if [[ -n ${VIEWSMITH_PYTHON:-} ]]; then
    has_torch "$VIEWSMITH_PYTHON" ||
      die "VIEWSMITH_PYTHON is $VIEWSMITH_PYTHON, which cannot import torch and numpy"
  elif has_torch python3; then
    VIEWSMITH_PYTHON=$(command -v python3)
  else
    VIEWSMITH_PYTHON=$own/bin/python
    in_turn "torch-$torch_version" install_torch "$own" "$torch_version"
  fi
  export VIEWSMITH_PYTHON
}

# Prints the release of an interpreter's PyTorch, or fails.
torch_release() { "$1" -c 'import numpy, torch; print(torch.__version__.split("+")[0])' 2>/dev/null; }

# provide_torch_release RELEASE: like provide_torch, but takes no interpreter with another release.
provide_torch_release() {
  local own=$root/build/torch name candidates=() python
  [[ $1 == "$torch_version" ]] || own+=-$1
  for name in VIEWSMITH_PYTHON VIEWSMITH_SECOND_PYTHON; do
    [[ -n ${!name:-} ]] || continue
    has_torch "${!name}" || die "$name is ${!name}, which cannot import torch and numpy"
    candidates+=("${!name}")
  done
  for python in "${candidates[@]}" python3; do
    if [[ $(torch_release "$python") == "$1" ]]; then
      VIEWSMITH_PYTHON=$(command -v "$python")
      export VIEWSMITH_PYTHON
      return
    fi
  done
  in_turn "torch-$1" install_torch "$own" "$1"
  export VIEWSMITH_PYTHON=$own/bin/python
}

# install_torch DIR RELEASE, unless it is there.
install_torch() {
  if [[ $(torch_release "$1/bin/python") == "$2" ]]; then
    return
  elif [[ $2 == "$torch_version" ]] && conda_tool >/dev/null; then
    conda_install "$1" "pytorch=$2=cpu*" numpy
  else
    install_packages python3-dev # Inductor compiles against Python.h
    pip_install "$1" "torch==$2" numpy
  fi
}

# provide_environment DIR PIP_ARGUMENT...: one that borrows PyTorch from VIEWSMITH_PYTHON.
provide_environment() {
  local folder=$1 sites wanted
  shift
  # --system-site-packages would not do: made from a venv, it sees only the system's packages.
  sites=$("$VIEWSMITH_PYTHON" -E -c 'import site, sys
for folder in sys.path:
    if folder in (*site.getsitepackages(), site.USER_SITE):
        print(f"import site; site.addsitedir({folder!r})")')
  wanted="$* $sites"
  [[ -f $folder/installed && $(<"$folder/installed") == "$wanted" ]] && return
  say "Installing $* with pip into $folder"
  "$VIEWSMITH_PYTHON" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  "$VIEWSMITH_PYTHON" -m venv --clear "$folder" &&
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2 &&
    (cd "$folder"/lib/python*/site-packages && echo "$sites" >torch.pth) &&
    echo "$wanted" >"$folder/installed"
}

# sources PATTERN: the project's files of that name, from the root, each ended by a NUL.
sources() {
  (cd "$root" && find . -mindepth 1 \( -name '.?*' -o -name build -o -name 'viewsmith-out*' \
    -o -name testdata \) -prune -o -type f -name "$1" -printf '%P\0' | sort -z)
}

# Runs the C++ tests of a tree.
run_ctest() {
  say "Running the C++ tests in build/$1"
  ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error --parallel "$(nproc)"
}

# Where the jobs leave what they find, and where libFuzzer's corpora grow.
findings_dir=$root/viewsmith-out
corpus_dir=${VIEWSMITH_CORPUS:-$root/build/corpus}
built_in_targets=(functional functional-copy cpu cuda-emulated subclass)
libfuzzer_targets=(differential parser)
