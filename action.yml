name: viewsmith
description: Fuzzes a tensor compiler's handling of views and mutation, against a baseline
inputs:
  target:
    description: What to test, such as torch-compile:my_backend:backend
    required: true
  baseline:
    description: >-
      A target whose failures do not count, or `none`. The default is torch-aot-eager, or with
      baseline-python the target itself
  baseline-python:
    description: The baseline's interpreter, such as one with your last release
  python:
    description: The interpreter that has PyTorch and your backend. The default is python3
  seed:
    description: Chooses the programs
    default: ${{ github.run_number }}
  runs:
    description: How many programs to check. The default is 1000, unless time is given
  time:
    description: How long to run, such as 10m
  known:
    description: Files of findings that do not fail the job, one on each line
  options:
    description: More options of `viewsmith fuzz`. They may be quoted, and nothing is expanded
  binary:
    description: A viewsmith executable that is installed already. By default one is built and cached
  working-directory:
    description: Where the campaign runs, and relative paths start
    default: .
  out:
    description: A new folder for the results
    default: viewsmith-out
  artifact:
    description: The name of the upload. Each job of a matrix needs its own
    default: viewsmith
outputs:
  folder:
    description: The absolute path of the results, if a campaign wrote any
    value: ${{ steps.campaign.outputs.folder }}
runs:
  using: composite
  # Inputs reach the scripts only through the environment, so that none is ever read as code.
  steps:
    - id: key
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action-binary" key >>"$GITHUB_OUTPUT"'
    - id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/viewsmith-binary
        key: ${{ steps.key.outputs.key }}
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action-binary" build "$RUNNER_TEMP/viewsmith-binary"'
    # Saved now, since a job that ends with a finding would save nothing.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/viewsmith-binary
        key: ${{ steps.key.outputs.key }}
    - id: campaign
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BASELINE_PYTHON: ${{ inputs.baseline-python }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_TIME: ${{ inputs.time }}
        INPUT_KNOWN: ${{ inputs.known }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_OUT: ${{ inputs.out }}
      run: 'python3 "$GITHUB_ACTION_PATH/ci/action.py"'
    - if: always() && steps.campaign.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.campaign.outputs.folder }}
