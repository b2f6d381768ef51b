# Your own table. docs/files.md explains each key.
source: file
path: ???
target: null          # a column's name, or last
task: auto            # regression or classification
positive: null        # the class that f1 is about; the rarer one if unset
keep: []              # in every subset (names or glob patterns)
drop: []              # in none
include: []           # features after all, though left out as identifiers or free text
categorical: []       # numbers that are really labels
groups: auto          # a column whose values stay whole in folds, or null
time: auto            # a column to run folds forward in, or null
copies: auto          # null lets identical rows fall in different folds
totals: auto          # null keeps rows that add up other rows
filter: null          # such as [{column: age, min: 18}]
sheet: null
header: auto          # null for none, or row numbers
encoding: null
separator: null
decimal: null
dayfirst: null
na_values: []
missing_codes: auto   # numbers such as -999, or null
