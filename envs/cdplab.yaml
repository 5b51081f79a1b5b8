# What jobs run in under --use-conda. `make` installs the same versions into .venv.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - h5py==3.16.0
      - imagecodecs==2026.3.6
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - pandas==3.1.2
      - pillow==13.0.0
      - pillow-heif==1.9.0
      - pydantic==2.14.4
      - pypdfium2==5.16.1
      - pyyaml==6.0.5
      - rich==15.0.0
      - safetensors==0.8.0
      - scikit-image==0.26.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - skops==0.16.0
      - tifffile==2026.3.3
      - torch==2.13.0
