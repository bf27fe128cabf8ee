name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      VIZATTN_CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Require the runner's browser, or the book's tests would skip
        run: '"$VIZATTN_CHROMIUM" --version'
      - name: Execute the notebooks, build the book, and test it and the code
        run: make test
      - uses: actions/upload-pages-artifact@v3
        with:
          path: runs/test/html

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - name: Keep line endings, since the fixtures are checksummed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
          cache: pip
      - run: python -m pip install --editable ".[check]"
      - name: Build the book
        run: python -m vizattn_core run
      - name: Run the tests that need no browser
        run: python -m pytest -n 2 --dist loadfile -m "not book"
        env:
          OMP_NUM_THREADS: "1"

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
