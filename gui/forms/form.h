#pragma once

#include <QComboBox>
#include <QFormLayout>
#include <QPushButton>

#include "core/base/names.h"
#include "core/geometry/rigid.h"
#include "core/io/source.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

QStringList texts_of(const std::vector<std::string>& names);

/// Labelled fields, each of which hands on its value as it is edited. A field's object name is its label. An empty
/// field means "not given": nothing is ever filled in for the user.
class Form : public QWidget {
 public:
  template <class Value>
  using Set = std::function<void(const Value&)>;
  using Numbers = std::optional<Eigen::VectorXd>;
  enum class Picks { file, folder, either };

  /// `on_edit` is told whether other fields may now be needed.
  explicit Form(std::function<void(bool reshapes)> on_edit = [](bool) {});

  /// Of the first field whose value was refused; empty if there is none.
  [[nodiscard]] QString fault() const { return faults_.empty() ? "" : faults_.begin()->second; }

  void text(const QString& label, const std::string& value, const Set<std::string>& set, const QString& if_empty = "");
  void text(const QString& label, std::string& value, const QString& if_empty = "");
  /// Fields that are left empty after the first repeat it, if `repeats`.
  void numbers(const QString& label, int count, const Numbers& value, const Set<Numbers>& set, const QString& unit,
               const QString& if_empty, bool repeats = false);
  void number(const QString& label, std::optional<double>& value, const QString& unit, const QString& if_empty = "");
  /// For a value that cannot be left out.
  void number(const QString& label, double& value, const QString& unit);
  void whole(const QString& label, std::optional<int> value, const Set<std::optional<int>>& set,
             const QString& if_empty);
  void file(const QString& label, const std::optional<Source>& value, const Set<std::optional<Source>>& set,
            Picks picks = Picks::file, const QString& if_empty = "none");
  void choice(const QString& label, const QStringList& names, int chosen, const Set<int>& set);
  /// Any text will do; the list, which the caller may fill later, only offers some.
  QComboBox* offer(const QString& label, std::string& value, const QString& if_empty);
  void tick(const QString& label, bool value, const Set<bool>& set);
  void button(const QString& label, const std::function<void()>& work);
  void heading(const QString& text);
  void remark(const QString& text);

  template <int Count>
  void numbers(const QString& label, std::optional<Eigen::Matrix<double, Count, 1>>& value, const QString& unit,
               const QString& if_empty, bool repeats = false) {
    const auto set = [&value](const Numbers& given) {
      value.reset();
      if (given) value.emplace(*given);
    };
    numbers(label, Count, value ? Numbers(*value) : std::nullopt, set, unit, if_empty, repeats);
  }
  template <class Enum>
  void choice(const QString& label, Enum& value) {
    choice(label, texts_of(names_of<Enum>()), static_cast<int>(value),
           [&value](int i) { value = static_cast<Enum>(i); });
  }
  template <class Enum>
  void choice(const QString& label, std::optional<Enum>& value, const QString& if_none,
              const QStringList& names = texts_of(names_of<Enum>())) {
    choice(label, QStringList(if_none) + names, value ? static_cast<int>(*value) + 1 : 0,
           [&value](int i) { value = i == 0 ? std::nullopt : std::optional(static_cast<Enum>(i - 1)); });
  }

 private:
  void add_row(const QString& label, const std::vector<QWidget*>& widgets);
  /// `undo` puts back the first value, so that nothing half typed stays if `work` throws.
  void apply(const QString& label, bool reshapes, const std::function<void()>& work,
             const std::function<void()>& undo = {});

  std::function<void(bool)> on_edit_;
  QFormLayout* rows_ = new QFormLayout(this);
  std::map<QString, QString> faults_;
};

/// One that Enter does not press.
QPushButton* plain_button(const QString& text, const std::function<void()>& on_click);

/// A file dialog that starts where the last one ended. Empty if the user cancels.
QStringList ask_paths(QWidget* parent, const QString& title, Form::Picks picks, bool takes_several = false);

}  // namespace rayfit::gui
