# What the jobs need under `--sdm conda`. The pins are those of constraints.txt.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - geoopt==0.5.1
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - nltk==3.10.4
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pooch==1.9.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - regex==2026.12.23
      - rich==15.0.0
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - simple-icd-10-cm==1.5.0
      - tokenizers==0.23.3
      - torch==2.13.0
      - transformers==5.27.1
      - typer==0.29.5
