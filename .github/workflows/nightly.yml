name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
      # A cache entry never changes, so each night saves a new one and restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: build/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-
      # Two releases of PyTorch with their CUDA libraries would not fit beside the builds.
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: ci/nightly 900
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: build/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: |
            viewsmith-out
            build/coverage/html
