#!/usr/bin/env bash
# Takes a table through its life, in a folder that is deleted afterwards. Run it as `./run demo`.
set -euo pipefail

if (($# > 0)) && [[ ! -f $1 ]]; then
  echo "There is no file $1. Give a CSV, JSON, Parquet or Arrow file, or none for a sample." >&2
  exit 2
fi
own_file=${1:+$(realpath "$1")}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

step() { printf '\n# %s\n' "$1"; }

# Prints the command as one would type it, then runs it.
show() {
  local word line='$'
  for word in "$@"; do
    if [[ $word =~ ^[[:alnum:]_./,=-]+$ ]]; then line+=" $word"; else line+=" \"${word//\`/\\\`}\""; fi
  done
  printf '%s\n' "$line"
  "$@"
}

if [[ -n $own_file ]]; then
  step "Create a table from your file"
  show fluvial import demo "$own_file" "${@:2}"
  show fluvial show demo --limit 5
  step "Append its first rows again"
  show fluvial export demo first.parquet --limit 3
  show fluvial import demo first.parquet
  step "Overwrite it with those alone"
  show fluvial import demo first.parquet --mode overwrite
  show fluvial show demo
  step "Read the first version: nothing was lost"
  show fluvial show demo --version 0 --limit 5
  step "Restore it, and query it"
  show fluvial restore demo --version 0
  show fluvial sql -c 'SELECT count(*) AS row_count FROM delta.`demo`'
else
  printf '%s\n' 'city,day,rain_mm' 'Lisbon,2025-03-01,0' 'Oslo,2025-03-01,4.5' \
    '東京,2025-03-01,12.25' >first.csv
  printf '%s\n' 'City;Day;Rain mm' 'Lisbon;14.03.2025;1,5' 'Oslo;14.03.2025;NA' >spreadsheet.csv
  echo '{"city": "Oslo", "day": "2025-04-01", "rain_mm": 7.5}' >april.jsonl
  printf '%s\n' 'city,day,rain_mm' 'Oslo,2025-03-14,3.25' 'Quito,2025-03-14,9' >corrections.csv

  step "Create a table from a CSV file"
  show fluvial import demo first.csv --partition-by city
  step "Append a file as a spreadsheet saved it: semicolons, decimal commas, other headers"
  show fluvial import demo spreadsheet.csv
  show fluvial show demo
  step "Overwrite it"
  show fluvial import demo april.jsonl --mode overwrite --user-metadata "start of April"
  show fluvial show demo
  step "Read an old version, with a filter"
  show fluvial show demo --version 1 --where "rain_mm > 1"
  step "Restore that version"
  show fluvial restore demo --version 1
  step "Update and delete rows"
  show fluvial update demo --set "rain_mm = 0" --where "rain_mm IS NULL"
  show fluvial delete demo --where "city = 'Lisbon' AND rain_mm = 0"
  step "Merge a file: one row is corrected, and one is new"
  show fluvial merge demo corrections.csv --on city,day
  step "Query it"
  show fluvial sql -c 'SELECT city, sum(rain_mm) AS total FROM delta.`demo` GROUP BY city ORDER BY total DESC'
  step "Drop a column, without rewriting a file"
  show fluvial sql -c "ALTER TABLE delta.\`demo\` SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
  show fluvial sql -c 'ALTER TABLE delta.`demo` DROP COLUMN day'
  show fluvial show demo
fi

step "Print the history"
show fluvial sql -c 'SELECT version, timestamp, operation FROM table_history(delta.`demo`)'

if [[ -z $own_file ]]; then
  export FLUVIAL_CATALOG=lake.db
  managed="TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
  step "In a catalog (FLUVIAL_CATALOG=lake.db), tables have names and keys"
  show fluvial sql -c "CREATE TABLE stations (city STRING PRIMARY KEY) $managed"
  show fluvial sql -c "CREATE TABLE readings (city STRING REFERENCES stations, rain_mm DOUBLE) $managed"
  step "Change two tables in one transaction"
  show fluvial sql -c "BEGIN; INSERT INTO stations VALUES ('Oslo'); INSERT INTO readings VALUES ('Oslo', 4.5); COMMIT"
  step "A reading from no station is refused"
  if show fluvial sql -c "INSERT INTO readings VALUES ('Atlantis', 99)" 2>&1; then exit 1; fi
  step "Delete a log, and bring it back"
  show rm -r lake-tables/default/readings/_delta_log
  show fluvial rebuild-log readings
  step "See the whole lake"
  show fluvial sql -c 'SELECT table_name, table_type, version, num_rows FROM information_schema.tables'
fi
printf '\nTo go on: ./run exec fluvial --help\n'
