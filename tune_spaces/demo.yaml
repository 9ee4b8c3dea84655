# A small sweep on two generated corpora, with no download.
data: ["generated:4000:1", "generated:6000:2"]
models: [mf, mpcar, mpcar-plus]
trials: 6
settings:
  epochs: 10
