#include "gui/widgets/settings_panel.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QScrollArea>

#include "core/case/settings_json.h"
#include "core/scene/setting_list.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

QWidget* make_settings_panel(Workspace& workspace) {
  auto* panel = new QWidget;
  auto* form = new QFormLayout(panel);
  Document* document = &workspace.document;
  const Settings defaults;
  for_each_setting(defaults, [&]<class Member>(const char* key, const Member& fallback, const char* help) {
    const auto set = [&workspace, key](const Json& value) {
      const Json change{{key, value}};
      workspace.attempt([&] {
        workspace.document.set_settings(changed_by(workspace.document.state().input.settings, JsonValue(change)));
      });
    };
    QWidget* field = nullptr;
    std::function<void(const Json&)> show;
    if constexpr (std::is_enum_v<Member>) {
      auto* box = new QComboBox;
      for (const std::string& name : names_of<Member>()) box->addItem(text_of(name));
      QObject::connect(box, &QComboBox::textActivated, document,
                       [set](const QString& name) { set(name.toStdString()); });
      show = [box, fallback](const Json& value) {
        box->setCurrentText(text_of(value.is_null() ? name_of(fallback) : value.get<std::string>()));
      };
      field = box;
    } else if constexpr (std::is_same_v<Member, bool>) {
      auto* box = new QCheckBox;
      QObject::connect(box, &QCheckBox::clicked, document, [set](bool on) { set(on); });
      show = [box](const Json& value) { box->setChecked(value == true); };
      field = box;
    } else {
      auto* box = new QDoubleSpinBox;
      box->setRange(0, 1e9);
      box->setDecimals(std::is_integral_v<Member> ? 0 : 2);
      box->setKeyboardTracking(false);
      if (!std::is_arithmetic_v<Member>) box->setSpecialValueText("none");
      QObject::connect(box, &QDoubleSpinBox::valueChanged, document, [set](double value) {
        set(value == 0 ? Json() : std::is_integral_v<Member> ? Json(std::lround(value)) : Json(value));
      });
      show = [box, unset = std::optional<double>(fallback).value_or(0)](const Json& value) {
        box->setValue(value.is_null() ? unset : value.get<double>());
      };
      field = box;
    }
    field->setToolTip(help);
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    field->setMinimumWidth(90);
    QString label =
        QString(key).replace("_degrees", " (°)").replace("_mm", " (mm)").replace("_seconds", " (s)").replace('_', ' ');
    label[0] = label[0].toUpper();
    form->addRow(label, field);
    QObject::connect(document, &Document::changed, field, [document, field, key, show] {
      const QSignalBlocker quiet(field);
      const Json settings = chosen_settings_json(document->state().input.settings);
      show(settings.contains(key) ? settings[key] : Json());
    });
  });
  auto* scroller = new QScrollArea;
  scroller->setWidget(panel);
  scroller->setWidgetResizable(true);
  scroller->setFrameShape(QFrame::NoFrame);
  return scroller;
}

}  // namespace rayfit::gui
