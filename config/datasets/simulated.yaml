datasets:
  simulated_rig:
    title: a simulated rig
    description: >-
      Every signal on this page is simulated. It shows what the workflow does and how to read its results; the scores
      say nothing about real bearings.
    simulated: { labels: [healthy, inner, ball, outer], bearings: 4, seconds: 3 }
