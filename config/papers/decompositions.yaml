# Does any tuned decomposition beat none on the two VMD papers' tasks? docs/results/decompositions.md has the answer.
methods:
  isabo_tuned_vmd: { like: isabo, title: VMD, leaderboard: false, network: null, head: kelm }
  isabo_undecomposed: { like: isabo_tuned_vmd, title: None, selection: null }
  isabo_tuned_vmd_sum: { like: isabo_tuned_vmd, title: "VMD, all modes", selection: all }
  isabo_tuned_packets: { like: isabo_tuned_vmd, title: Wavelet packets, decomposition: wavelet_packet }
  # These cost at least 15 times as much as VMD for each window, so their searches are shorter.
  isabo_tuned_svmd: { like: isabo_tuned_vmd, title: SVMD, decomposition: svmd, agents: 6, iterations: 3 }
  isabo_tuned_fmd: { like: isabo_tuned_svmd, title: FMD, decomposition: fmd }
  isabo_tuned_emd: { like: isabo_tuned_svmd, title: EMD, decomposition: emd }

  ibka_tuned_vmd: { like: ibka, title: VMD, leaderboard: false, network: null, head: kelm }
  ibka_undecomposed: { like: ibka_tuned_vmd, title: None, selection: null }
  ibka_tuned_vmd_sum: { like: ibka_tuned_vmd, title: "VMD, all modes", selection: all }
  ibka_tuned_packets: { like: ibka_tuned_vmd, title: Wavelet packets, decomposition: wavelet_packet }
  ibka_tuned_svmd: { like: ibka_tuned_vmd, title: SVMD, decomposition: svmd, agents: 6, iterations: 3 }
  ibka_tuned_fmd: { like: ibka_tuned_svmd, title: FMD, decomposition: fmd }
  ibka_tuned_emd: { like: ibka_tuned_svmd, title: EMD, decomposition: emd }

experiments:
  isabo_decompositions:
    title: Tuned decompositions against none, on the ISABO paper's task
    lead: &lead
      - >-
        Every method has the paper's features and a kernel extreme learning machine. The paper's optimizer tunes each
        decomposition for each class, and the paper's rule selects the modes. None describes the raw window instead.
    windows: { standardise: false }
    noise: pooled
    snr_db: [null, -7]
    reference_method: isabo_undecomposed
    methods:
      - isabo_undecomposed
      - isabo_tuned_vmd
      - isabo_tuned_vmd_sum
      - isabo_tuned_packets
      - isabo_tuned_svmd
      - isabo_tuned_fmd
      - isabo_tuned_emd
    budgets:
      smoke: { runs: 1, cells: [{ method: [isabo_undecomposed, isabo_tuned_vmd] }] }
      laptop:
        cells:
          - { method: [isabo_tuned_svmd, isabo_tuned_fmd], snr_db: null, runs: 1 }
          - { method: [isabo_tuned_svmd, isabo_tuned_fmd], runs: 4 }
          - { method: [isabo_undecomposed, isabo_tuned_vmd, isabo_tuned_vmd_sum, isabo_tuned_packets] }
    exhibits:
      isabo_decompositions: &scores { show: scores, options: { rows: [method], columns: snr_db, metrics: [accuracy] } }
  ibka_decompositions:
    like: isabo_decompositions
    title: Tuned decompositions against none, on the IBKA paper's task
    lead: *lead
    snr_db: [null, -5]
    reference_method: ibka_undecomposed
    methods:
      - ibka_undecomposed
      - ibka_tuned_vmd
      - ibka_tuned_vmd_sum
      - ibka_tuned_packets
      - ibka_tuned_svmd
      - ibka_tuned_fmd
      - ibka_tuned_emd
    budgets:
      smoke: { cells: [{ method: [ibka_undecomposed, ibka_tuned_vmd] }] }
      laptop:
        cells:
          - { method: [ibka_tuned_svmd, ibka_tuned_fmd], snr_db: null, runs: 1 }
          - { method: [ibka_tuned_svmd, ibka_tuned_fmd], runs: 4 }
          - { method: [ibka_undecomposed, ibka_tuned_vmd, ibka_tuned_vmd_sum, ibka_tuned_packets] }
    exhibits:
      ibka_decompositions: *scores
