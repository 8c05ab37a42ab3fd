name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.job }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        job: [test, docs, lint, sanitize, short]
    steps:
      - uses: actions/checkout@v4
      - run: ci/${{ matrix.job }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.job }}
          path: viewsmith-out
          if-no-files-found: ignore

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          target: functional
          baseline: cpu
