#include "gui/widgets/banner.h"

#include <QHBoxLayout>
#include <QMessageBox>

#include "gui/widgets/theme.h"

namespace rayfit::gui {

Banner::Banner(const Workspace& workspace) : workspace_(workspace) {
  patient_->setObjectName("patient");
  patient_->setTextFormat(Qt::PlainText);
  patient_->setContentsMargins(6, 3, 12, 3);
  patient_->setStyleSheet("font-weight: bold");
  warnings_->setObjectName("warnings");
  warnings_->setFocusPolicy(Qt::NoFocus);
  warnings_->setCursor(Qt::PointingHandCursor);
  warnings_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  warnings_->setStyleSheet(
      "QPushButton { text-align: left; border: none; padding: 4px 8px; background: #4a3a12; color: #ffd977 }");
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(patient_);
  row->addWidget(warnings_, 1);
  connect(warnings_, &QPushButton::clicked, this, [this] {
    QMessageBox box(QMessageBox::Information, "Warnings", warnings().join("\n\n"), QMessageBox::Ok, this);
    box.setTextFormat(Qt::PlainText);
    box.exec();
  });
  connect(&workspace.document, &Document::changed, this, &Banner::refresh);
  connect(&workspace.measurer, &Measurer::measured, this, &Banner::refresh);
}

QStringList Banner::warnings() const {
  const Document& document = workspace_.document;
  Warnings all = document.contents()->loaded.warnings;
  if (const Finding* found = document.finding())
    all.insert(all.end(), found->outcome.notes.begin(), found->outcome.notes.end());
  if (const Measures* measures = workspace_.measurer.measures())
    all.insert(all.end(), measures->warnings.begin(), measures->warnings.end());
  QStringList texts;
  for (const Diagnostic& warning : all) texts << worded(warning, document.state().input);
  return texts;
}

void Banner::refresh() {
  if (!workspace_.document.is_open()) return;
  const QString patient = text_of(workspace_.document.contents()->patient);
  const QStringList all = warnings();
  patient_->setText(
      patient_->fontMetrics().elidedText(patient, Qt::ElideMiddle, all.isEmpty() ? width() - 30 : width() * 3 / 5));
  patient_->setToolTip(patient.toHtmlEscaped());
  patient_->setVisible(!patient.isEmpty());
  const QString line = (all.size() > 1 ? QString("%1 warnings: ").arg(all.size()) : "Warning: ") + all.value(0);
  const int room = width() - 30 - (patient.isEmpty() ? 0 : patient_->sizeHint().width());
  warnings_->setText(fontMetrics().elidedText(line, Qt::ElideRight, room).replace("&", "&&"));
  warnings_->setVisible(!all.isEmpty());
}

}  // namespace rayfit::gui
