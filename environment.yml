# conda env create -f environment.yml, from the root of a checkout.
name: vizattn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - anywidget>=0.9
  - click>=8.1
  - filelock>=3.13
  - huggingface_hub>=0.30
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4.2
  - numpy>=2.0.1
  - pandas>=2.2
  - papermill>=2.6
  - patsy>=1
  - pillow>=11.3
  - platformdirs>=4
  - plotly>=6
  - pooch>=1.8
  - psutil>=5.9
  - pydantic>=2.7
  - pytorch>=2.6
  - ruamel.yaml>=0.18
  - safetensors>=0.5
  - scikit-image>=0.24
  - scikit-learn>=1.5
  - scipy>=1.13
  - sphinxcontrib-bibtex>=2.5
  - statsmodels>=0.15
  - threadpoolctl>=3.5
  - timm>=1.0.17
  - torchvision>=0.21
  - tqdm>=4.66
  - pip
  - pip:
      - --editable . # with sphinx-mathjax-offline, which conda-forge lacks
