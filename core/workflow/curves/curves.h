#pragma once

#include "core/io/files.h"
#include "core/verdict/verdict.h"

// What is measured along a track, and its table.
namespace rayfit {

/// One quantity of an object or a joint.
struct Quantity {
  std::string name;            ///< such as "flexion"
  std::string unit;            ///< "mm" or "degrees"
  std::string group;           ///< those that follow each other in one share a plot, such as "angles"
  std::vector<double> values;  ///< by row; NaN where there is none
};

/// An object or a joint.
struct CurveSet {
  std::string name;
  std::vector<Verdict> verdicts;  ///< by row
  std::vector<Quantity> quantities;

  /// Its column's name, such as "knee_flexion_degrees".
  [[nodiscard]] std::string key_of(const Quantity& one) const;
  /// For an axis, such as "knee flexion (degrees)".
  [[nodiscard]] std::string label_of(const Quantity& one) const;
  /// The runs of `quantities` that share a group.
  [[nodiscard]] std::vector<std::span<const Quantity>> groups() const;
};

struct Curves {
  std::vector<int> frames;         ///< by row
  std::vector<double> seconds;     ///< NaN if the frames have no times
  std::vector<CurveSet> subjects;  ///< the joints, and then the objects

  struct Found {
    const CurveSet& subject;
    const Quantity& quantity;
  };
  /// By its key, or by as many of that one's words as tell it from all others. Throws InputError otherwise.
  [[nodiscard]] Found find(const std::string& name) const;
  [[nodiscard]] bool has_times() const;
};

/// One quantity with a value and a verdict for each of a track's frames, as programs get it.
struct Column {
  std::string key;
  std::string of;  ///< its subject
  std::string name;
  std::string unit;
  std::vector<double> values;
  std::vector<std::string> verdicts;
};

std::vector<Column> columns_of(const Curves& curves, std::size_t frames);

inline Path curves_file(const Path& folder) { return folder / "curves.csv"; }
inline Path curves_record_file(const Path& folder) { return folder / "curves.json"; }

std::string format_curves(const Curves& curves);
/// The quantities have no groups then.
Curves read_curves(const Path& file);

}  // namespace rayfit
