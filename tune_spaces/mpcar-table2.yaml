title: "The MPCAR paper's Table 2: corpus statistics"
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
models: []
