#include "gui/widgets/welcome_page.h"

#include <QBoxLayout>
#include <QDir>

namespace rayfit::gui {

QWidget* make_welcome_page(FileCommands& files) {
  constexpr int kButtonWidth = 250;
  auto* page = new QWidget;
  auto* text = new QLabel(
      "<h1>Find a CT's pose from X-rays</h1><p>Drop here a CT or meshes with their X-rays or videos,<br>a planning "
      "system's export, or a case.</p>");
  text->setAlignment(Qt::AlignCenter);
  auto* row = new QHBoxLayout;
  row->setSpacing(28);
  row->addStretch();
  QVBoxLayout* column = nullptr;
  const auto begin_column = [&](const QString& title) {
    row->addLayout(column = new QVBoxLayout);
    column->setSpacing(6);
    column->setAlignment(Qt::AlignTop);
    column->addWidget(new QLabel("<b>" + title + "</b>"));
  };
  const auto offer = [&](const QString& title, const QString& tip, const std::function<void()>& work) {
    QPushButton* button =
        plain_button(page->fontMetrics().elidedText(title, Qt::ElideLeft, kButtonWidth - 20).replace("&", "&&"), work);
    button->setObjectName(title);
    button->setStatusTip(tip);
    button->setFixedSize(kButtonWidth, 36);
    column->addWidget(button);
  };
  begin_column("Begin");
  offer("New case…", "Choose a CT and its X-rays", [&files] { files.new_case(); });
  offer("Open…", "Open a case, a result or an Autoscoper trial", [&files] { files.choose_and_open(); });
  begin_column("Try a sample");
  for (const SampleEntry& entry : kSamples)
    offer(entry.name, entry.what, [&files, &entry] { files.open_sample(entry.sample); });
  const QStringList recent = FileCommands::recent_files().mid(0, 5);
  if (!recent.isEmpty()) begin_column("Recent");
  for (const QString& file : recent)
    offer(QFileInfo(file).dir().dirName() + "/" + QFileInfo(file).fileName(), file,
          [&files, file] { files.open_paths({file}); });
  row->addStretch();

  auto* whole = new QVBoxLayout(page);
  whole->addStretch(2);
  whole->addWidget(text);
  whole->addSpacing(24);
  whole->addLayout(row);
  whole->addStretch(3);
  whole->addWidget(new QLabel("Research software. Not a medical device."), 0, Qt::AlignHCenter);
  return page;
}

}  // namespace rayfit::gui
