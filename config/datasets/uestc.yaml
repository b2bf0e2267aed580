uestc_samples: null

datasets:
  uestc:
    title: UESTC
    description: The data are the UESTC set of C. Liu et al. (doi:10.1109/JSEN.2025.3635217), four classes at two speeds.
    sheet: uestc_samples
