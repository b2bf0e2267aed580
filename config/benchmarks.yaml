# Each entry is a target that measures figures of the manual, and writes results/benchmarks/<name>.csv.
benchmark_dir: null
benchmarks:
  status_onsets:
    description: The final status of each bearing that ran to failure, and the life left at each stage of damage.
    function: status.measure_onsets
    rigs: [xjtu, ims-test1, ims, femto]
    options: { strides: { ims: 4 } }
  status_plant:
    description: Flagged faults and false alarms in two simulated years of a monthly route through 50 machines.
    function: status.measure_plant
    options: { seed: 3, machines: 50, visits: 24 }
  status_forecast:
    description: A back-test of forecasts of the alarm date, on bearings that ran to failure.
    function: status.backtest_forecasts
    rigs: [ims, femto]
  status_route:
    description: The status history of a simulated route with known faults.
    function: status.measure_route
    options: { seed: 2 }
  store_update:
    description: The time and memory that adding 500 files to 100,000 stored measurements takes.
    function: store.measure_update
    options: { stored_count: 100000, added_count: 500, sheets: [all_files, new_rows] }
  store_archiving:
    description: The status history after raw files are deleted, stage files pruned and the measuring code edited.
    function: store.measure_archiving
    rigs: [ims-test1]
    options: { kept_days: 3 }
  shaft_speed_simulated:
    description: Fault detection and speed tracking on simulated machines whose speed varies.
    function: shaft_speed.measure_simulated_profiles
    options: { stride: 2 }
  shaft_speed_warped:
    description: Fault detection and speed tracking on real recordings resampled with a varying clock.
    function: shaft_speed.measure_warped_recordings
    rigs: [cwru, hit-sm, adi]
    options: { stride: 2 }
  shaft_speed_wrong:
    description: Fault detection when the stated speed or sample rate is wrong.
    function: shaft_speed.measure_wrong_speeds
    rigs: [cwru, hit-sm, adi, ims]
  shaft_speed_withheld:
    description: Fault detection without the bearing's geometry, and without a speed.
    function: shaft_speed.measure_missing_geometry
    rigs: [cwru, hit-sm, adi, ims, gearbox, uestc]
  designation_real:
    description: Fault location from the bearing's designation alone, against its true geometry.
    function: designation.measure_real_rigs
    rigs: [hust, cwru, hit-sm]
  designation_simulated:
    description: The same for simulated roller and angular contact bearings with published geometries.
    function: designation.measure_simulated_bearings
  paired_test_errors:
    description: The false-positive rate and the power of the test against `reference_method`, on simulated experiments.
    function: paired_tests.measure_rejection_rates
    options: { run_counts: [3, 10], margins: [1, 2], experiment_count: 200 }
