# conda env create -f environment.yml && conda activate gpd && dvc repro
name: gpd
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - jupyterlab
      - papermill
      - torch
      - transformers
      - matplotlib
      - seaborn
      - nbconvert
      - dvc
      - --editable .[pipeline]
