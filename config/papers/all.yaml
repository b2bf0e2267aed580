# Targets that build several others.
target_groups:
  papers: [isabo, ibka, ctfat]
