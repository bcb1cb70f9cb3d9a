#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "expr/functions.h"
#include "expr/scalar.h"

// Functions from doubles to a double.

namespace fluvial::expr {
namespace {

/// Null for a value at or below `bound`.
NodePtr MakeReal(const Nodes& arguments, double (*function)(double),
                 double bound = std::numeric_limits<double>::quiet_NaN()) {
  return MakeScalar({TypeKind::kDouble}, CoerceArguments(arguments, "d"), [=](const Row& row) {
    return row.Double(0) <= bound ? Constant() : Constant(function(row.Double(0)));
  });
}

NodePtr Logarithm(const Nodes& arguments) {
  if (arguments.size() == 1) return MakeReal(arguments, std::log, 0);
  return MakeTyped(TypeKind::kDouble, "dd", arguments, [](const Row& row) -> Constant {
    if (row.Double(0) <= 0 || row.Double(1) <= 0) return {};
    return std::log(row.Double(1)) / std::log(row.Double(0));
  });
}

NodePtr Power(const Nodes& arguments) {
  return MakeTyped(TypeKind::kDouble, "dd", arguments, [](const Row& row) -> Constant {
    // C has 1 here.
    if (std::abs(row.Double(0)) == 1 && !std::isfinite(row.Double(1))) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    return std::pow(row.Double(0), row.Double(1));
  });
}

NodePtr Signum(const Nodes& arguments) {
  return MakeReal(arguments,
                  [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); });
}

NodePtr ArcTangentOfTwo(const Nodes& arguments) {
  // Adding zero makes -0.0 positive, as Spark does.
  return MakeTyped(TypeKind::kDouble, "dd", arguments, [](const Row& row) -> Constant {
    return std::atan2(row.Double(0) + 0.0, row.Double(1) + 0.0);
  });
}

/// The C library's cbrt can miss even a whole root; a long double's rounds to it.
double CubeRoot(double x) { return static_cast<double>(std::cbrt(static_cast<long double>(x))); }
double BinaryLogarithm(double x) { return std::log(x) / std::numbers::ln2; }
double ToDegrees(double x) { return x * (180 / std::numbers::pi); }
double ToRadians(double x) { return x * (std::numbers::pi / 180); }

constexpr auto kRealFunctions = std::to_array<Function>({
    {"sqrt", 1, 1, [](const Nodes& a) { return MakeReal(a, std::sqrt); }},
    {"cbrt", 1, 1, [](const Nodes& a) { return MakeReal(a, CubeRoot); }},
    {"rint", 1, 1, [](const Nodes& a) { return MakeReal(a, std::nearbyint); }},
    {"pow", 2, 2, Power},
    {"power", 2, 2, Power},
    {"exp", 1, 1, [](const Nodes& a) { return MakeReal(a, std::exp); }},
    {"expm1", 1, 1, [](const Nodes& a) { return MakeReal(a, std::expm1); }},
    {"ln", 1, 1, Logarithm},
    {"log", 1, 2, Logarithm},
    {"log10", 1, 1, [](const Nodes& a) { return MakeReal(a, std::log10, 0); }},
    {"log2", 1, 1, [](const Nodes& a) { return MakeReal(a, BinaryLogarithm, 0); }},
    {"log1p", 1, 1, [](const Nodes& a) { return MakeReal(a, std::log1p, -1); }},
    {"sign", 1, 1, Signum},
    {"signum", 1, 1, Signum},
    {"sin", 1, 1, [](const Nodes& a) { return MakeReal(a, std::sin); }},
    {"cos", 1, 1, [](const Nodes& a) { return MakeReal(a, std::cos); }},
    {"tan", 1, 1, [](const Nodes& a) { return MakeReal(a, std::tan); }},
    {"asin", 1, 1, [](const Nodes& a) { return MakeReal(a, std::asin); }},
    {"acos", 1, 1, [](const Nodes& a) { return MakeReal(a, std::acos); }},
    {"atan", 1, 1, [](const Nodes& a) { return MakeReal(a, std::atan); }},
    {"atan2", 2, 2, ArcTangentOfTwo},
    {"sinh", 1, 1, [](const Nodes& a) { return MakeReal(a, std::sinh); }},
    {"cosh", 1, 1, [](const Nodes& a) { return MakeReal(a, std::cosh); }},
    {"tanh", 1, 1, [](const Nodes& a) { return MakeReal(a, std::tanh); }},
    {"degrees", 1, 1, [](const Nodes& a) { return MakeReal(a, ToDegrees); }},
    {"radians", 1, 1, [](const Nodes& a) { return MakeReal(a, ToRadians); }},
    {"pi", 0, 0, [](const Nodes&) { return MakeLiteral({TypeKind::kDouble}, std::numbers::pi); }},
    {"e", 0, 0, [](const Nodes&) { return MakeLiteral({TypeKind::kDouble}, std::numbers::e); }},
});

}  // namespace

std::span<const Function> RealFunctions() { return kRealFunctions; }

}  // namespace fluvial::expr
