# For --sdm conda. Snakemake copies this file alone, so it repeats the direct pins of requirements.txt.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - clarabel==0.11.1
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - lvm-read==1.26
      - matplotlib==3.11.2
      - minionpy==1.9.1; sys_platform != 'linux' or platform_machine == 'x86_64'
      - nptdms==1.14.0
      - numba==0.63.1
      - numpy==2.3.5
      - pandas==2.3.3
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pymatreader==1.3.2
      - python-calamine==0.12.0
      - python-dateutil==4.0.0
      - pyuff==2.5.8
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - snakemake==9.27.2
      - soundfile==0.14.0
      - threadpoolctl==3.8.0
      - torch==2.13.0
