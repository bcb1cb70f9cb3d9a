// Runs one side of one benchmark, once, and prints its outcome as JSON for run.py.

#include <exception>
#include <iostream>
#include <map>

#include "workloads.h"

int main(int argc, char** argv) {
  using namespace fluvial::bench;  // NOLINT(google-build-using-namespace)
  const std::map<std::string, Outcome (*)(const Arguments&)> workloads = {
      {"write-arrow", WriteWithArrow},
      {"scan-fluvial", ScanWithFluvial},
      {"log-simdjson", ParseLogWithSimdjson},
      {"make-log", MakeLog},
      {"make-csv", MakeCsv},
      {"make-merge-target", MakeMergeTarget},
      {"make-merge-source", MakeMergeSource},
  };
  if (argc != 6 || !workloads.contains(argv[1])) {
    std::cerr << "usage: fluvial_bench WORKLOAD PATH COUNT THREADS ID_STEP (or use ./run bench)\n";
    return 2;
  }
  try {
    const Outcome outcome = workloads.at(argv[1])(
        {argv[2], std::stoll(argv[3]), std::stoi(argv[4]), std::stoll(argv[5])});
    std::cout << R"({"seconds": )" << outcome.seconds << R"(, "count": )" << outcome.count
              << R"(, "id_sum": )" << outcome.id_sum << "}\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
