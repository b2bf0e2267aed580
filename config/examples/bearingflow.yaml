# Pass this file with --configfile. Paths are relative to the folder that you run in.

# `bearingflow diagnose` gives a verdict on each recording in this sheet.
recordings: samples.csv

# `bearingflow train` learns from a sheet with a `label` column; `diagnose` then uses that model too.
# samples: labelled.csv
# method: default

# A bearing that the catalogue lacks, for the sheet's `bearing` column. Diameters in any one unit.
# geometries:
#   pump_bearing: { balls: 9, ball_diameter: 7.94, pitch_diameter: 39.04, contact_angle: 0 }
