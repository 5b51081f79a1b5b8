format_version: 1
kind: printer
family: generalised_gaussian
ink_level: 50
paper_level: 150
sigma: 42
shape: 2
