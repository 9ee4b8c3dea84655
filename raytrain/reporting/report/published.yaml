# Figures as the papers print them, by catalogue name. None was measured on our splits.

# The MPCAR paper's Table 2.
corpora:
  Amazon_Instant_Video: {users: 5130, items: 1685, reviews: 37126}
  Musical_Instruments: {users: 1429, items: 900, reviews: 10261}
  Beauty: {users: 22363, items: 12101, reviews: 198475}
  Cell_Phones_and_Accessories: {users: 27879, items: 10429, reviews: 194340}
  Grocery_and_Gourmet_Food: {users: 14681, items: 8713, reviews: 151232}
  Health_and_Personal_Care: {users: 38609, items: 18534, reviews: 346307}
  Office_Products: {users: 4905, items: 2420, reviews: 53237}
  Baby: {users: 19445, items: 7050, reviews: 160732}
  Digital_Music: {users: 5541, items: 3568, reviews: 64705}
  Pet_Supplies: {users: 19856, items: 8510, reviews: 157683}

# Its Table 4: MSE and MAE.
mpcar:
  Amazon_Instant_Video:
    mf: [2.769, 1.467]
    d-att: [1.004, 0.770]
    deepconn: [1.285, 0.839]
    narre: [1.096, 0.768]
    mpcn: [0.997, 0.781]
    mpcar: [0.906, 0.715]
  Musical_Instruments:
    mf: [6.720, 2.38]
    d-att: [0.964, 0.689]
    deepconn: [1.483, 0.751]
    narre: [0.951, 0.718]
    mpcn: [0.923, 0.697]
    mpcar: [0.858, 0.670]
  Beauty:
    mf: [1.950, 1.381]
    d-att: [1.409, 0.837]
    deepconn: [1.453, 0.922]
    narre: [1.396, 0.828]
    mpcn: [1.387, 0.894]
    mpcar: [1.270, 0.813]
  Cell_Phones_and_Accessories:
    mf: [1.972, 1.494]
    d-att: [1.452, 0.871]
    deepconn: [1.524, 0.893]
    narre: [1.429, 0.874]
    mpcn: [1.413, 0.867]
    mpcar: [1.225, 0.797]
  Grocery_and_Gourmet_Food:
    mf: [1.537, 1.206]
    d-att: [1.143, 0.731]
    deepconn: [1.199, 0.718]
    narre: [1.106, 0.731]
    mpcn: [1.125, 0.704]
    mpcar: [1.054, 0.693]
  Health_and_Personal_Care:
    mf: [1.882, 1.27]
    d-att: [1.269, 0.725]
    deepconn: [1.299, 0.739]
    narre: [1.246, 0.727]
    mpcn: [1.238, 0.712]
    mpcar: [1.077, 0.703]
  Office_Products:
    mf: [1.143, 0.996]
    d-att: [0.805, 0.754]
    deepconn: [0.909, 0.707]
    narre: [0.817, 0.720]
    mpcn: [0.779, 0.670]
    mpcar: [0.682, 0.615]
  Baby:
    mf: [1.755, 1.32]
    d-att: [1.325, 0.845]
    deepconn: [1.440, 0.873]
    narre: [1.318, 0.851]
    mpcn: [1.304, 0.858]
    mpcar: [1.213, 0.803]
  Digital_Music:
    mf: [1.956, 1.204]
    d-att: [1.000, 0.697]
    deepconn: [1.202, 0.722]
    narre: [0.965, 0.686]
    mpcn: [0.970, 0.729]
    mpcar: [0.857, 0.660]
  Pet_Supplies:
    mf: [1.736, 1.375]
    d-att: [1.337, 0.823]
    deepconn: [1.447, 0.850]
    narre: [1.316, 0.826]
    mpcn: [1.328, 0.822]
    mpcar: [1.258, 0.809]

# The DeepCoNN variants paper. A cell is a study's place in the grid of an experiment.
deepconn:
  # Its Table 4, which quotes the first DeepCoNN paper.
  Musical_Instruments:
    - {model: deepconn, cell: {towers: Full}, mse: 1.2334}
    - {model: deepconn, cell: {towers: User}, mse: 1.3734}
    - {model: deepconn, cell: {towers: Item}, mse: 1.3727}
    - {model: deepconn, cell: {towers: TFIDF}, mse: 1.4692}
    - {model: deepconn, cell: {towers: Random}, mse: 1.5171}
    - {model: deepconn-dp, cell: {}, mse: 1.2534}
    - {model: deepconn-dp, cell: {towers: Full}, mse: 1.2534}
  # Its Tables 5 to 8. The times are on one Tesla K80.
  Amazon_Instant_Video:
    - {model: deepconn-dp, cell: {glove: 50d, dropout: 0}, mse: 1.4851, seconds: 773}
    - {model: deepconn-gru, cell: {glove: 50d, dropout: 0}, mse: 1.0787, seconds: 5607}
    - {model: deepconn-lstm, cell: {glove: 50d, dropout: 0}, mse: 1.5392, seconds: 6870}
    - {model: deepconn-dp, cell: {glove: 100d, dropout: 0}, mse: 0.8549, seconds: 1065}
    - {model: deepconn-gru, cell: {glove: 100d, dropout: 0}, mse: 1.1249, seconds: 6592}
    - {model: deepconn-lstm, cell: {glove: 100d, dropout: 0}, mse: 1.3328, seconds: 7426}
    - {model: deepconn-dp, cell: {glove: 50d, dropout: 0.1}, mse: 1.1379, seconds: 721}
    - {model: deepconn-gru, cell: {glove: 50d, dropout: 0.1}, mse: 1.2174, seconds: 5329}
    - {model: deepconn-lstm, cell: {glove: 50d, dropout: 0.1}, mse: 1.1107, seconds: 7447}
    - {model: deepconn-dp, cell: {glove: 100d, dropout: 0.1}, mse: 1.1216, seconds: 1152}
    - {model: deepconn-gru, cell: {glove: 100d, dropout: 0.1}, mse: 1.8291, seconds: 6187}
    - {model: deepconn-lstm, cell: {glove: 100d, dropout: 0.1}, mse: 1.4741, seconds: 7220}
