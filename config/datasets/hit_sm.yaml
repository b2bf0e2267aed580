hit_sm_samples: null

catalogues:
  hit_sm:
    recordings: hit_sm.csv
    columns: { name: "{file}", condition: "{rpm}rpm", sample_rate: 51200, bearing: "6205" }
    origin: HIT-SM file {file}
    mirrors:
      - https://raw.githubusercontent.com/hitwzc/Bearing-datasets/12e46cd1b4a40f396c2bd6e245be5bafe18b1989/SpectraQuest%20MFS%20dataset/{file}
    local_sheet: hit_sm_samples

datasets:
  hit_sm:
    title: HIT-SM
    description: >-
      The data are HIT-SM, from the Sensing and Measurement Laboratory of Harbin Institute of Technology: a healthy
      bearing and three grades each of inner-race and outer-race fault, at three speeds.
    sheet: hit_sm_samples
    sample_rate: 12800
