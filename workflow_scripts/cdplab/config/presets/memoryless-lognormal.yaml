format_version: 1
kind: printer
family: lognormal
ink_level: 50
paper_level: 150
sigma: 42
