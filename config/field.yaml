# The targets `field`, `physics_weights` and `localisation_weights`. README.md describes each key.
field_samples: null
field_datasets:
  [cwru_healthy, cwru_drive_end, cwru_healthy_fan_end, cwru_fan_end, hit_sm, uestc, adi, ims, gearbox, xjtu, ims_test1,
   hust, paderborn_sheet, dirg, bosch, femto, field_sheet]
field_lead: >-
  Each tool locates a bearing's fault from one recording, its nominal speed and its geometry. bearingflow is also scored
  with one healthy recording as a reference. Its detector is trained on simulated machines, and its other weights on the
  public rigs of docs/results/detection.md. Its features were designed while looking at those
  rigs, so only other rigs test them without bias.
physics_machines: { paper: 5600, laptop: 5600, smoke: 48 }

datasets:
  field_sheet: { sheet: field_samples, skip_unlabelled: true }
  cwru_healthy: { title: CWRU drive end, cwru: { healthy: [97, 98, 99, 100] }, at_cwru_loads: true }
  cwru_healthy_fan_end: { title: CWRU fan end, cwru: { healthy: [97, 98] }, sensor: fan }
  cwru_drive_end:
    title: CWRU drive end
    cwru:
      inner: [105, 106, 107, 108, 169, 170, 171, 172, 209, 210, 211, 212]
      outer: [130, 131, 132, 133, 197, 198, 199, 200, 234, 235, 236, 237]
      ball: [118, 119, 120, 121, 185, 186, 187, 188, 222, 223, 224, 225]
  cwru_fan_end:
    title: CWRU fan end
    cwru:
      inner: [270, 271, 272, 273, 274, 275, 276, 277, 278, 279, 280, 281]
      outer: [294, 295, 296, 297, 309, 311, 312, 313, 315, 316, 317, 318]
      ball: [282, 283, 284, 285, 286, 287, 288, 289, 290, 291, 292, 293]
    sensor: fan
