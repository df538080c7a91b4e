# Each target installs what it needs into .venv first. To use an environment of your own: make TARGET PYTHON=python
PYTHON = .venv/bin/python
# The Python that .venv is made from.
PYTHON3 = python3
ifeq ($(PYTHON),.venv/bin/python)
    SITE_TOOLS = .venv/site-installed
    EVERYTHING = .venv/installed
endif

# The environments with other versions hold a PyTorch each, so every checkout shares them.
export CNNSVM_ENVIRONMENTS ?= $(HOME)/.cache/cnnsvm-environments
LOWEST = $(CNNSVM_ENVIRONMENTS)/lowest

.PHONY: help setup book lab demo test test-site test-install test-marking test-colab test-lowest test-gpu lint pdf course address

help:  ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-14s%s\n", $$1, $$2 }'

# A stamp is written last, so that an interrupted installation is finished by the next command.
.venv/site-installed: pyproject.toml
	$(PYTHON3) -m tools.environment site
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON3) -m tools.environment all
	touch .venv/site-installed $@

setup: $(EVERYTHING)  ## install everything in .venv

book: $(SITE_TOOLS)  ## build the site in _build/html, from the stored outputs; needs no PyTorch
	rm -rf _build/html
	$(PYTHON) -m tools.site

# The root is the whole checkout, so that a chapter's links to the glossary open too.
lab: setup  ## open the chapters in JupyterLab
	$(PYTHON) -m jupyterlab --LabApp.default_url=/lab/tree/notebooks \
		--ServerApp.jpserver_extensions=nbgrader.server_extensions.formgrader=False

demo: setup  ## train CNN-SVM and CNN-Softmax on the bundled digits
	$(PYTHON) -m cnnsvm_utils train mnist-sample --head svm --steps 300
	$(PYTHON) -m cnnsvm_utils train mnist-sample --head softmax --steps 300

test: setup  ## run every chapter and the helper's tests
	$(PYTHON) -m pytest --nbval

test-site: setup book  ## check every page of the site, and JupyterLab, in Chromium
	$(PYTHON) -m pytest -m site tests

test-install: setup  ## install the helper from a wheel and from git, and run it in Windows' encodings
	$(PYTHON) -m pytest -m install tests

test-marking: setup  ## check that blank and hard-coded hand-ins of the assignments earn no marks
	$(PYTHON) -m pytest -m marking tests

test-colab: setup  ## run every chapter on Colab's versions, or only some, given CHAPTERS="03 17"
	COLAB_CHAPTERS="$(CHAPTERS)" $(PYTHON) -m pytest -m colab tests/install

test-lowest: setup  ## run the helper's tests on the lowest versions that pyproject.toml allows
	$(PYTHON) -m uv venv --quiet --allow-existing --python 3.13 "$(LOWEST)"
	$(PYTHON) -m uv pip install --quiet --python "$(LOWEST)" --exact --upgrade --resolution lowest-direct --editable .
	$(PYTHON) -m uv pip install --quiet --python "$(LOWEST)" hypothesis ipython pytest
	"$(LOWEST)/bin/python" -m pytest tests $(addprefix --ignore tests/,book install tools notebook/test_demos.py)

test-gpu: setup  ## run the checks and the benchmarks that need an NVIDIA GPU
	$(PYTHON) -c "import torch, sys; torch.cuda.is_available() or sys.exit('PyTorch sees no NVIDIA GPU.')"
	$(PYTHON) -m pytest -m cuda tests
	$(PYTHON) -m cnnsvm_utils bench

lint: setup  ## check style and types
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

pdf: setup book  ## print the whole book to _build/book.pdf
	$(PYTHON) -m tools.pdf

course: setup  ## make the student edition, the slides and the marking kit in _build/course
	$(PYTHON) -m tools.course

address: setup  ## write the book's git address everywhere, given URL=...
	$(PYTHON) -m tools.address $(if $(filter command,$(origin URL)),"$(URL)")
