#include "gui/forms/form.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>

#include "core/io/text.h"
#include "gui/document/draft.h"
#include "gui/document/remedies.h"

namespace rayfit::gui {
namespace {

QLineEdit* line_edit(const QString& text, const QString& if_empty) {
  auto* edit = new QLineEdit(text);
  edit->setPlaceholderText(if_empty);
  edit->setMinimumWidth(50);
  return edit;
}

Form::Numbers numbers_in(const std::vector<QWidget*>& edits, bool repeats) {
  std::vector<std::string> texts;
  for (QWidget* edit : edits) texts.push_back(qobject_cast<QLineEdit*>(edit)->text().trimmed().toStdString());
  if (std::ranges::all_of(texts, &std::string::empty)) return std::nullopt;
  Eigen::VectorXd values(texts.size());
  for (int k = 0; k < values.size(); ++k) {
    const std::string& text = texts[repeats && texts[k].empty() ? 0 : k];
    if (text.empty()) throw InputError(fmt::format("give all {} numbers", values.size()));
    values[k] = parse_number(text).value_or(std::nan(""));
    if (!std::isfinite(values[k])) throw InputError(fmt::format("“{}” is not a number", text));
  }
  return values;
}

Form::Numbers listed(std::optional<double> value) {
  return value ? Form::Numbers(Eigen::VectorXd::Constant(1, *value)) : std::nullopt;
}

}  // namespace

QPushButton* plain_button(const QString& text, const std::function<void()>& on_click) {
  auto* button = new QPushButton(text);
  button->setAutoDefault(false);
  QObject::connect(button, &QPushButton::clicked, button, on_click);
  return button;
}

QStringList ask_paths(QWidget* parent, const QString& title, Form::Picks picks, bool takes_several) {
  QFileDialog dialog(parent, title);
  dialog.setFileMode(picks == Form::Picks::folder ? QFileDialog::Directory
                     : takes_several              ? QFileDialog::ExistingFiles
                                                  : QFileDialog::ExistingFile);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles() : QStringList();
}

Form::Form(std::function<void(bool)> on_edit) : on_edit_(std::move(on_edit)) {}

QStringList texts_of(const std::vector<std::string>& names) {
  QStringList texts;
  for (const std::string& name : names) texts << text_of(name);
  return texts;
}

void Form::add_row(const QString& label, const std::vector<QWidget*>& widgets) {
  auto* row = new QHBoxLayout;
  for (QWidget* widget : widgets) {
    widget->setObjectName(row->count() == 0 ? label : QString("%1 %2").arg(label).arg(row->count()));
    widget->setAccessibleName(label);
    row->addWidget(widget);
  }
  rows_->addRow(label, row);
}

void Form::apply(const QString& label, bool reshapes, const std::function<void()>& work,
                 const std::function<void()>& undo) {
  faults_.erase(label);
  try {
    work();
  } catch (const std::exception& error) {
    faults_[label] = QString("%1: %2").arg(label, worded(diagnostic_of(error)));
    reshapes = false;
    if (undo) undo();
  }
  on_edit_(reshapes);
}

void Form::text(const QString& label, const std::string& value, const Set<std::string>& set, const QString& if_empty) {
  QLineEdit* edit = line_edit(text_of(value), if_empty);
  connect(edit, &QLineEdit::textEdited, this, [this, label, set, value](const QString& text) {
    apply(
        label, false, [&] { set(text.trimmed().toStdString()); }, [&] { set(value); });
  });
  add_row(label, {edit});
}

void Form::text(const QString& label, std::string& value, const QString& if_empty) {
  text(
      label, value, [&value](const std::string& text) { value = text; }, if_empty);
}

void Form::numbers(const QString& label, int count, const Numbers& value, const Set<Numbers>& set, const QString& unit,
                   const QString& if_empty, bool repeats) {
  std::vector<QWidget*> edits;
  for (int k = 0; k < count; ++k) {
    const bool is_shown = value && !(repeats && k > 0 && value->isConstant((*value)[0], 0));
    edits.push_back(
        line_edit(is_shown ? text_of(fmt::format("{}", (*value)[k])) : "", repeats && k > 0 ? "the same" : if_empty));
  }
  for (QWidget* edit : edits) {
    connect(qobject_cast<QLineEdit*>(edit), &QLineEdit::textEdited, this, [this, label, set, edits, repeats, value] {
      apply(
          label, false, [&] { set(numbers_in(edits, repeats)); }, [&] { set(value); });
    });
  }
  if (!unit.isEmpty()) edits.push_back(new QLabel(unit));
  add_row(label, edits);
}

void Form::number(const QString& label, std::optional<double>& value, const QString& unit, const QString& if_empty) {
  const auto set = [&value](const Numbers& given) { value = given ? std::optional((*given)[0]) : std::nullopt; };
  numbers(label, 1, listed(value), set, unit, if_empty);
}

void Form::number(const QString& label, double& value, const QString& unit) {
  const auto set = [&value](const Numbers& given) {
    if (!given) throw InputError("give a number");
    value = (*given)[0];
  };
  numbers(label, 1, listed(value), set, unit, "");
}

void Form::whole(const QString& label, std::optional<int> value, const Set<std::optional<int>>& set,
                 const QString& if_empty) {
  const auto set_whole = [set](const Numbers& given) {
    if (!given) return set(std::nullopt);
    const double number = (*given)[0];
    if (number != std::round(number) || number < 0 || number > 1e9) throw InputError("give a whole number, from 0");
    set(static_cast<int>(number));
  };
  numbers(label, 1, listed(value), set_whole, "", if_empty);
}

void Form::file(const QString& label, const std::optional<Source>& value, const Set<std::optional<Source>>& set,
                Picks picks, const QString& if_empty) {
  QLineEdit* edit = line_edit(value ? text_of(value->path().string()) : "", if_empty);
  const auto take = [this, label, set](const QString& text, bool reshapes) {
    apply(label, reshapes,
          [&] { set(text.isEmpty() ? std::nullopt : std::optional(relative_source(text.toStdString()))); });
  };
  connect(edit, &QLineEdit::textEdited, this, [take](const QString& text) { take(text, false); });
  std::vector<QWidget*> widgets{edit};
  for (const Picks kind : {Picks::file, Picks::folder}) {
    if (picks != kind && picks != Picks::either) continue;
    widgets.push_back(plain_button(kind == Picks::file ? "File…" : "Folder…", [this, label, kind, edit, take] {
      const QString path = ask_paths(this, label, kind).value(0);
      if (path.isEmpty()) return;
      edit->setText(path);
      take(path, true);
    }));
  }
  add_row(label, widgets);
}

void Form::choice(const QString& label, const QStringList& names, int chosen, const Set<int>& set) {
  auto* box = new QComboBox;
  box->addItems(names);
  box->setCurrentIndex(chosen);
  connect(box, &QComboBox::activated, this, [this, label, set](int index) { apply(label, true, [&] { set(index); }); });
  add_row(label, {box});
}

QComboBox* Form::offer(const QString& label, std::string& value, const QString& if_empty) {
  auto* box = new QComboBox;
  box->setEditable(true);
  box->setInsertPolicy(QComboBox::NoInsert);
  box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  box->addItem("");
  box->setEditText(text_of(value));
  box->lineEdit()->setPlaceholderText(if_empty);
  connect(box, &QComboBox::editTextChanged, this, [this, box, label, &value](const QString& text) {
    const QVariant key = box->itemData(box->findText(text));
    apply(label, false, [&] { value = (key.isValid() ? key.toString() : text).toStdString(); });
  });
  add_row(label, {box});
  return box;
}

void Form::tick(const QString& label, bool value, const Set<bool>& set) {
  auto* box = new QCheckBox(label);
  box->setObjectName(label);
  box->setChecked(value);
  connect(box, &QCheckBox::clicked, this, [this, label, set](bool is_on) { apply(label, false, [&] { set(is_on); }); });
  rows_->addRow("", box);
}

void Form::button(const QString& label, const std::function<void()>& work) {
  QPushButton* made = plain_button(label, [this, label, work] {
    try {
      work();
      on_edit_(true);
    } catch (const std::exception& error) {
      QMessageBox::warning(this, label, worded(diagnostic_of(error)));
    }
  });
  made->setObjectName(label);
  rows_->addRow("", made);
}

void Form::heading(const QString& text) {
  auto* label = new QLabel("<b>" + text + "</b>");
  label->setContentsMargins(0, rows_->rowCount() > 0 ? 6 : 0, 0, 0);
  rows_->addRow(label);
}

void Form::remark(const QString& text) {
  auto* label = new QLabel(text);
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setForegroundRole(QPalette::PlaceholderText);
  rows_->addRow(label);
}

}  // namespace rayfit::gui
