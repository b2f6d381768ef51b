# Your own table. docs/files.md explains each key.
source: file
path: ???
target: null          # a column's name, or last
task: auto            # regression or classification
positive: null        # the class that f1 is about; the rarer one if unset
weights: null         # a column of row weights
exposure: null        # a column that the target is a count over, such as years insured
event: null           # for survival: a column that is 1 where the event was seen
test_path: null       # a test file of your own, which no choice sees
keep: []              # in every subset (names or glob patterns)
drop: []              # in none
include: []           # features after all, though left out as identifiers or free text
current: []           # the columns in use today, as one more reference
bundles: null         # columns chosen together, such as {probe: [a, b, gps_*]}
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
