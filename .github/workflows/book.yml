# This workflow passes actionlint. It has not been run on GitHub.
name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency: ${{ github.workflow }}-${{ github.ref }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      CNNSVM_REQUIRE_DATA: "1"  # a skipped chapter is a failure
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu  # PyTorch without CUDA's gigabytes
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - id: data
        uses: actions/cache/restore@v6
        with:
          path: |
            ~/.cache/cnnsvm
            ~/.cache/huggingface
          key: data-${{ runner.os }}-${{ hashFiles('cnnsvm_utils/data/*.py') }}
          restore-keys: data-${{ runner.os }}-
      - name: Fill in this repository's address
        run: |
          make setup
          .venv/bin/python -m tools.address "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --branch colab
      # Saved before the tests, so that a failing test does not cost the next run its downloads.
      - id: fetch
        run: .venv/bin/python -m cnnsvm_utils fetch
      - if: ${{ !cancelled() && steps.fetch.outcome != 'skipped' && steps.data.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v6
        with:
          path: |
            ~/.cache/cnnsvm
            ~/.cache/huggingface
          # After a failed download, another key lets the next run add the rest.
          key: ${{ steps.data.outputs.cache-primary-key }}${{ steps.fetch.outcome == 'failure' && github.run_id || '' }}
      - run: .ci/run
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: notebooks/*.ipynb

  # The instructions in book/running.md for a machine without make. Publishing does not wait for these.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    env:
      CNNSVM_DEVICE: cpu
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - id: data
        uses: actions/cache/restore@v6
        with:
          path: |
            ~/.cache/cnnsvm
            ~/.cache/huggingface
          key: data-${{ runner.os }}-${{ hashFiles('cnnsvm_utils/data/*.py') }}
          restore-keys: data-${{ runner.os }}-
      - run: pip install --editable ".[dev]"
      - id: fetch
        run: python -m cnnsvm_utils fetch
      - if: ${{ !cancelled() && steps.fetch.outcome != 'skipped' && steps.data.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v6
        with:
          path: |
            ~/.cache/cnnsvm
            ~/.cache/huggingface
          key: ${{ steps.data.outputs.cache-primary-key }}${{ steps.fetch.outcome == 'failure' && github.run_id || '' }}
      - run: python -m tools.site
      - run: python -m tools.course
      - run: pytest --nbval

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: |
            3.13
            3.15
      - run: make test-lowest

  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
          path: notebooks
      # Colab reads from the repository, not from the site, so the addressed notebooks need a branch.
      - name: Replace the branch that the Colab buttons open
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --initial-branch colab
          git add notebooks
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Publish the chapters of $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab
      - id: pages
        uses: actions/deploy-pages@v5
