# conda env create --file environment.yml, or the same with mamba or micromamba
name: cnnsvm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14  # conda-forge has no PyTorch for 3.15 yet
  - lazy-loader>=0.4
  - matplotlib-base>=3.9.2
  - numpy>=2.1
  - pandas>=2.2.3
  - pillow>=10.4
  - pooch>=1.8
  - pytorch>=2.8
  - scikit-learn>=1.5.2
  - scipy>=1.14.1
  - torchvision>=0.23
  - pip
  - pip:
      - --editable .[dev]  # the helper, and whatever else pyproject.toml lists
