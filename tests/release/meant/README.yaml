# Each file here lists how one change makes `render` differ from the records of a release. For example:
#
# - record: 0.1.0/same-status.txt
#   commands: [render schema]
#   was: "[exit 0]"
#   now: "[exit 2]"
[]
