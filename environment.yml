# conda env create --file environment.yml, or the same with mamba or micromamba
name: cnnsvm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14  # conda-forge has no PyTorch for 3.15 yet
  - lazy-loader>=0.4
  - matplotlib-base>=3.8
  - numpy>=1.26
  - pandas>=2.2.1
  - pillow>=10.3
  - pooch>=1.8
  - pytorch>=2.8
  - scikit-learn>=1.5
  - scipy>=1.13
  - torchvision>=0.23
  - pip
  - pip:
      - --editable .[dev]  # the helper, and whatever else pyproject.toml lists
