# The main job: the MPCAR paper's ten Amazon subsets. Each model is searched over its own space.
data:
  - Amazon_Instant_Video
  - Musical_Instruments
  - Beauty
  - Cell_Phones_and_Accessories
  - Grocery_and_Gourmet_Food
  - Health_and_Personal_Care
  - Office_Products
  - Baby
  - Digital_Music
  - Pet_Supplies
models: [mf, deepconn, d-att, narre, mpcn, mpcar, mpcar-plus, ranker]
settings:
  word_vectors: glove.6B.50d
