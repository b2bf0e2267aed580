# The CTFAT paper. docs/ctfat.md describes the reproduction.
lab_samples: null

datasets:
  lab:
    sheet: lab_samples
    stand_in: hit_sm
    stand_in_note: >-
      Stand-in: the paper's laboratory data are private, so this uses HIT-SM (Sensing and Measurement Laboratory, Harbin
      Institute of Technology) with its speeds pooled. Printed values are of the paper's own rig.

methods:
  ctfat:
    title: CTFAT
    leaderboard: true
    features: waveform
    network: ctfat
    training: { epochs: { from: ctfat_budgets.<budget>.epochs }, batch_size: 64, learning_rate: 0.0003, patience: null }
  ctfat_tat: { like: ctfat, title: TAT, network: { frequency: false } }
  ctfat_fat: { like: ctfat, title: FAT, network: { time: false } }
  # Small batches take more steps for the same work, so these converge within the epochs of a CPU budget.
  ctfat_literal:
    like: ctfat
    title: CTFAT, read literally
    network: ctfat_literal
    training: { batch_size: 16, warm_up: 1 }
  resnet18: { like: ctfat_literal, title: ResNet18, network: resnet18, training: { learning_rate: 0.001 } }
  mcswin_t: { like: ctfat_literal, title: MCSwin-T, network: mcswin_t, training: { batch_size: 8 } }
  pyramid_vit: { like: mcswin_t, title: Pyramid ViT, network: pyramid_vit, training: { learning_rate: 0.0001 } }

experiments:
  ctfat:
    title: The CTFAT paper, rebuilt
    lead:
      - >-
        The CTFAT paper diagnoses a bearing from the raw vibration, with many examples of health and few of each fault.
        Its network cuts a window into patches, attends to the real and imaginary parts of their spectra, and then to the
        patches in time. The paper gives no sizes, and ours were tuned on these recordings. Each table and figure keeps
        the paper's number. Sets A to E train on 100 healthy windows and on 10 to 50 of each fault; the second case is a
        laboratory rig.
    data: cwru_ten_class
    case: cwru
    protocols: [published, strict]
    split_by: time
    windows: { length: 1024, hop: 1024, test_share: 0.5, long_tail: { healthy: 100, fault: 50, test: 59 } }
    snr_db: [-2, 0, 2, 4, 6]
    runs: 5
    methods: [resnet18, mcswin_t, pyramid_vit, ctfat_literal, ctfat]
    stated: [case, load_hp, fault_windows, batch_size, epochs]
    budgets: { from: ctfat_budgets }
    printed_for: [cwru_ten_class, hit_sm]
    exhibits:
      ctfat_long_tail:
        show: scores
        title: "The longest tail: 10 windows a fault (set A)"
        with: &longest_tail { protocols: [strict], snr_db: [null], sweep: { load_hp: [0], fault_windows: [10] } }
        options: { metrics: [accuracy, recall] }
      ctfat_long_tail_losses: { show: losses, title: Training losses on set A, with: *longest_tail }
      ctfat_noise:
        show: scores
        title: The heaviest noise, on set E
        with: &heaviest_noise { protocols: [strict], sweep: { load_hp: [0], fault_windows: [50] } }
        only: { snr_db: heaviest }
        options: { metrics: [accuracy, recall] }
      ctfat_noise_losses:
        show: losses
        title: Training losses in the heaviest noise
        with: *heaviest_noise
        only: { snr_db: heaviest }
      ctfat_figure8:
        show: waveforms
        title: Figure 8. The drive-end signal in four states, at 0 hp
        notes: [The paper does not name the faults' size; these are the 7 mil ones.]
        with: { methods: [ctfat], protocols: [strict], snr_db: [null], sweep: { load_hp: [0], fault_windows: [30] } }
        options: { classes: [healthy, inner_7, outer_7, ball_7] }
      ctfat_figure11:
        show: scores
        title: Figure 11. Accuracy by batch size, on set C
        with:
          methods: [ctfat]
          snr_db: [null]
          sweep: { load_hp: [2], fault_windows: [30], batch_size: { from: ctfat_grid.batch_sizes } }
        options: { across: batch_size, metrics: [accuracy] }
      ctfat_figure12:
        show: scores
        title: Figure 12. Accuracy by fault windows and load
        with: { snr_db: [null], sweep: { load_hp: [0, 1, 2, 3], fault_windows: &sets { from: ctfat_grid.fault_windows } } }
        printed: [ctfat_accuracy]
        options: { across: fault_windows, mean_over: load_hp, metrics: [accuracy] }
      ctfat_figure13:
        show: scores
        title: Figure 13. Accuracy at another load than the one trained on, on set C
        with: { snr_db: [null], conditions: pairs, condition_column: load_hp, sweep: { fault_windows: [30] } }
        options: { across: task, metrics: [accuracy] }
      ctfat_figure14:
        show: scores
        title: Figure 14. Accuracy in noise, on set E
        with: { sweep: { load_hp: [0], fault_windows: [50] } }
        printed: [ctfat_accuracy]
        options: { across: snr_db, metrics: [accuracy] }
      ctfat_figure15:
        show: confusion
        title: Figure 15. Confusion on set C
        with: { snr_db: [null], sweep: { load_hp: [0], fault_windows: [30] } }
        options: { table: true }
      ctfat_figure16:
        show: scores
        title: Figure 16. Laboratory accuracy by fault windows
        with: { data: lab, case: lab, snr_db: [null], sweep: { fault_windows: *sets } }
        printed: [ctfat_accuracy]
        options: { across: fault_windows, metrics: [accuracy] }
      ctfat_figure17:
        show: scores
        title: Figure 17. Accuracy in noise, on laboratory set J
        with: { data: lab, case: lab, sweep: { fault_windows: [50] } }
        options: { across: snr_db, metrics: [accuracy] }
      ctfat_figure18:
        show: confusion
        title: Figure 18. Confusion on laboratory set J
        with: &set_j { data: lab, case: lab, snr_db: [null], sweep: { fault_windows: [50] } }
        options: { table: true }
      ctfat_figure19:
        show: maps
        title: Figure 19. t-SNE of each model, on laboratory set J
        with: *set_j
        options: { layers: { output: outputs }, rows: protocol, columns: method, table: true }
      ctfat_table6:
        show: scores
        title: Table 6. The ablation, on laboratory set J
        notes:
          - >-
            TAT lacks the frequency block and FAT the time block. The printed recall of 100% cannot go with the printed
            accuracy.
        with: { <<: *set_j, methods: [ctfat_tat, ctfat_fat, ctfat] }
        printed: [ctfat_ablation]
        options: { columns: metric, metrics: [accuracy, precision, recall, specificity] }
      ctfat_figure20:
        show: maps
        title: Figure 20. t-SNE by layer, on laboratory set J
        notes: ["A window is described by the layer's output, averaged over the patches."]
        with: { <<: *set_j, methods: [ctfat] }
        options:
          # Each layer's module, and the axis of its output that runs over the patches.
          layers:
            Patches: [patches, 1]
            Real branch: [frequency.attention.real, 2]
            Imaginary branch: [frequency.attention.imaginary, 2]
            Frequency block: [frequency, 1]
            Time block: [time, 1]
          rows: protocol
          columns: layer
          table: true
      ctfat_table5:
        show: network_sizes
        title: Table 5. The sizes of the models
        notes:
          - >-
            The printed sizes of the comparison models match no standard one-dimensional build; ours are the standard
            ones. The paper's FLOPs are read as multiply-adds in matrix products and convolutions.
        printed: [ctfat_parameters, ctfat_operations]
      ctfat_table1:
        show: bearing
        title: Table 1. The SKF 6205 bearing
        printed: [ctfat_bearing]
        options: { bearing: "6205" }
      ctfat_table2:
        show: window_counts
        title: Table 2. The division of the CWRU sets
        notes:
          - "A class's name ends in its fault's size in mil: 0.178, 0.356 or 0.533 mm. The paper's 0.118 is a misprint."
        with: { methods: [ctfat], snr_db: [null], sweep: { load_hp: [0], fault_windows: *sets } }
        printed: [ctfat_windows]
      ctfat_table3:
        show: recordings
        title: Table 3. The laboratory recordings
        with: { data: lab }
        printed: [ctfat_laboratory]
      ctfat_table4:
        show: window_counts
        title: Table 4. The division of the laboratory sets
        notes: ["The paper's text calls these sets F to J. Its rig has ten classes: three grades of each kind of fault."]
        with: { <<: *set_j, methods: [ctfat], sweep: { fault_windows: *sets } }
        printed: [ctfat_windows]

ctfat_grid:
  fault_windows: [10, 20, 30, 40, 50]
  batch_sizes: [16, 32, 64, 128]

# A parameter combination runs if it matches an entry of `cells`; {} matches all. The first match sets `runs` and `epochs`.
ctfat_budgets:
  paper:
    runs: null
    epochs: 200
    most_windows: null
    cells: [{}]
  laptop:
    runs: 1
    epochs: 15
    most_windows: null
    cells:
      - &set_a { method: ctfat, protocol: strict, case: cwru, load_hp: 0, fault_windows: 10, runs: 3 }
      - &in_noise { method: ctfat, protocol: strict, case: cwru, snr_db: -2, runs: 3 }
      - { method: [ctfat, ctfat_tat, ctfat_fat] }
      - { <<: *set_a, method: &others [resnet18, pyramid_vit, ctfat_literal], epochs: 14 }
      - { <<: *set_a, method: mcswin_t, epochs: 28 }
      - { <<: *in_noise, method: *others, epochs: 14 }
      - { <<: *in_noise, method: mcswin_t, epochs: 24 }
  smoke:
    runs: 1
    epochs: 2
    most_windows: 8
    cells:
      - { method: ctfat, load_hp: 0, fault_windows: 30 }
      - { method: ctfat, protocol: published, load_hp: 2, fault_windows: 30, batch_size: 64 }
      - { method: ctfat, protocol: published, snr_db: -2 }
      - { method: ctfat, case: lab, fault_windows: 50, snr_db: null }
      - { protocol: published, case: lab, fault_windows: 50, snr_db: null }
