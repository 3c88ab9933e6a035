#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <QApplication>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QProcess>

#include "core/case/case_file.h"
#include "core/io/output.h"
#include "core/io/sample.h"
#include "core/io/text.h"
#include "gui/panes/view_pane.h"
#include "gui/widgets/case_list.h"
#include "gui/widgets/main_window.h"
#include "tests/gui/support.h"

namespace rayfit::gui {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Window : public testing::Test {
 protected:
  Window() {
    window_.show();
    // An error's dialog would wait for ever.
    QObject::connect(&watchdog_, &QTimer::timeout, [this] {
      auto* box = dynamic_cast<QMessageBox*>(QApplication::activeModalWidget());
      if (box == nullptr || box->icon() != QMessageBox::Warning) return;
      errors_ << box->text();
      box->accept();
    });
    watchdog_.start(20);
  }

  void TearDown() override { EXPECT_EQ(errors_.join("\n").toStdString(), ""); }

  Document& document() { return window_.workspace().document; }
  ViewPane* pane(int view = 0) {
    return dynamic_cast<ViewPane*>(window_.findChild<QWidget*>(QString("view%1").arg(view)));
  }
  QTreeWidgetItem& row(int index) { return *window_.findChild<QTreeWidget*>("case")->topLevelItem(index); }
  /// Between the object's centroid as it is and at another pose.
  double distance_to(const Rigid& pose, int object = 0) {
    const Vec3& centroid = document().contents()->centroid(object);
    return (document().poses()[object] * centroid - pose * centroid).norm();
  }
  std::string verdict() { return window_.findChild<QTextBrowser*>("result")->toPlainText().toStdString(); }

  void settle() {
    const Workspace& workspace = window_.workspace();
    ASSERT_TRUE(eventually([&] {
      return workspace.jobs.activity().isEmpty() && !workspace.document.needs_reading() &&
             workspace.display.is_up_to_date() && !workspace.measurer.is_busy();
    }));
  }

  void trigger(const char* name) {
    auto* action = window_.findChild<QAction*>(name);
    ASSERT_TRUE(action->isEnabled()) << name;
    action->trigger();
  }

  void open(const Path& file) {
    window_.files().open_paths({QString::fromStdString(file.string())});
    settle();
  }

  /// Calls `answer` on the next modal dialog of this kind.
  template <class Dialog>
  void on_dialog(const std::function<void(Dialog&)>& answer) {
    auto* timer = new QTimer(&window_);
    QObject::connect(timer, &QTimer::timeout, [timer, answer] {
      auto* dialog = dynamic_cast<Dialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr) return;
      timer->stop();
      answer(*dialog);
    });
    timer->start(10);
  }

  void save(const char* action, const Path& file) {
    on_dialog<QFileDialog>([file](QFileDialog& dialog) {
      dialog.findChild<QLineEdit*>()->setText(QString::fromStdString(file.string()));
      static_cast<QDialog&>(dialog).accept();
    });
    trigger(action);
    settle();
  }

  /// Lets `fill` work on the next case dialog, which must then be ready, and accepts it.
  void in_case_dialog(const std::function<void(CaseDialog&)>& fill) {
    on_dialog<CaseDialog>([fill](CaseDialog& dialog) {
      read(dialog);
      fill(dialog);
      const std::string message = read(dialog);
      EXPECT_TRUE(dialog.contents()) << message;
      dialog.contents() ? dialog.accept() : dialog.reject();
    });
  }

  /// Waits for the dialog's message.
  static std::string read(const CaseDialog& dialog) {
    EXPECT_TRUE(eventually([&] { return !dialog.is_reading(); }));
    return dialog.findChild<QTextBrowser*>("message")->toPlainText().toStdString();
  }

  static void type(const QWidget& dialog, const char* field, const QString& text) {
    auto* edit = dialog.findChild<QLineEdit*>(field);
    ASSERT_NE(edit, nullptr) << field;
    edit->selectAll();
    QTest::keyClicks(edit, text);
  }

  static void choose(const QWidget& dialog, const char* field, const char* text) {
    auto* box = dialog.findChild<QComboBox*>(field);
    ASSERT_TRUE(box != nullptr && box->findText(text) >= 0) << field;
    Q_EMIT box->activated(box->findText(text));
  }

  void drop(const std::vector<Path>& paths) {
    QList<QUrl> urls;
    for (const Path& path : paths) urls << QUrl::fromLocalFile(text_of(path.string()));
    QMimeData data;
    data.setUrls(urls);
    QDragEnterEvent enter({9, 99}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({9, 99}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&window_, &enter);
    QApplication::sendEvent(&window_, &drop);
    QApplication::processEvents();
    settle();
  }

  /// Exports into this test's folder.
  void export_as(
      const char* subfolder, const std::function<void(QDialog&)>& fill = [](QDialog&) {}) {
    on_dialog<QDialog>([folder = folder_.filePath(subfolder), fill](QDialog& dialog) {
      type(dialog, "Folder", folder);
      fill(dialog);
      dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Save)->click();
    });
    trigger("Export");
    settle();
  }

  static void drag(QWidget* widget, const QPoint& by) { drag(widget, widget->rect().center(), by); }
  static void drag(QWidget* widget, const QPoint& from, const QPoint& by) {
    QTest::mousePress(widget, Qt::LeftButton, {}, from);
    QTest::mouseMove(widget, from + by / 2);
    QTest::mouseMove(widget, from + by);
    QTest::mouseRelease(widget, Qt::LeftButton, {}, from + by);
  }

  [[nodiscard]] Path file(const char* name) const { return folder_.filePath(name).toStdString(); }

  int command_line(const QStringList& arguments) {
    QProcess process;
    process.setWorkingDirectory(folder_.path());
    process.start(QApplication::applicationDirPath() + "/rayfit",
                  arguments + QStringList{"--device", test_device().c_str()});
    process.waitForFinished(-1);
    return process.exitCode();
  }

  QStringList errors_;
  QTimer watchdog_;
  QTemporaryDir folder_;
  MainWindow window_{test_device()};
};

}  // namespace rayfit::gui
