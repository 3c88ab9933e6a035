#include "gui/panes/ct_pane.h"

#include <QBoxLayout>

#include <QLabel>
#include <QPushButton>

#include "core/image/interpolation.h"
#include "gui/panes/marks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

CtPane::CtPane(Workspace& workspace) : workspace_(workspace) {
  setObjectName("ct");
  auto* column = new QVBoxLayout(this);
  auto* slices = new QHBoxLayout;
  auto* controls = new QHBoxLayout;
  column->setContentsMargins(0, 0, 0, 2);
  column->setSpacing(2);
  column->addLayout(slices, 1);
  column->addLayout(controls);
  for (const int normal : {2, 1, 0}) slices->addWidget(new SlicePane(workspace, slicing_, normal), 1);

  auto* add = new QPushButton("Add point…");
  auto* whole = new QPushButton("Whole CT");
  add->setToolTip("Make a point, such as a target, where the slices cross");
  whole->setToolTip("Remove the region");
  place_list_->setPlaceholderText("Go to");
  place_list_->setMinimumWidth(110);
  threshold_->setKeyboardTracking(false);
  threshold_->setSpecialValueText("none");
  threshold_->setToolTip("Voxels below this value are left out of the match");
  controls->setSpacing(6);
  controls->addWidget(place_list_);
  controls->addWidget(add);
  controls->addStretch();
  controls->addWidget(new QLabel("Threshold"));
  controls->addWidget(threshold_);
  controls->addWidget(whole);
  connect(place_list_, &QComboBox::activated, this, [this](int index) {
    go_to(std::next(places_.begin(), index)->second);
    place_list_->setCurrentIndex(-1);
  });
  connect(add, &QPushButton::clicked, this,
          [this] { ask_to_add_point(workspace_, this, workspace_.document.selected(), slicing_.cursor); });
  connect(whole, &QPushButton::clicked, this, [this] {
    if (workspace_.can_edit() && entry().region) workspace_.document.set_region(std::nullopt);
  });
  connect(threshold_, &QDoubleSpinBox::valueChanged, this, [this](double value) {
    if (!workspace_.can_edit()) return;
    workspace_.attempt([&] {
      workspace_.document.set_threshold(value > threshold_->minimum() ? std::optional(value) : std::nullopt);
    });
  });
  connect(&workspace.document, &Document::changed, this, &CtPane::refresh);
}

const ObjectEntry& CtPane::entry() const {
  return workspace_.document.state().input.objects[workspace_.document.selected()];
}

void CtPane::reset_view() {
  slicing_ = {slicing_.volume, slicing_.bounds, slicing_.cursor, slicing_.bounds.center()};
  update();
}

void CtPane::go_to(const Vec3& place) {
  slicing_.cursor = place;
  if (slicing_.zoom > 1) slicing_.middle = place;
  update();
}

void CtPane::refresh() {
  const Document& document = workspace_.document;
  const LoadedCase& loaded = document.contents()->loaded;
  slicing_.volume = document.contents()->whole_volumes[document.selected()];
  const Volume& volume = *slicing_.volume;
  if (const Eigen::AlignedBox3d bounds = voxel_box(volume).transformed(volume.volume_from_voxel);
      !bounds.isApprox(slicing_.bounds)) {
    slicing_.bounds = bounds;
    slicing_.cursor = loaded.plan ? loaded.plan->isocentre : document.contents()->centroid(document.selected());
    reset_view();
  }

  std::map<std::string, Vec3> places = document.scene().objects[document.selected()].points;
  for (const ScrewOutcome& screw : placed_screws(document, document.selected())) {
    const PlacedScrew& placed = screw.placed.value();
    places.emplace(screw.name, placed.breach ? placed.breach->place : placed.path.middle());
  }
  if (loaded.plan) places.emplace("isocentre", loaded.plan->isocentre);
  for (const Structure& structure : loaded.structures) places.emplace(structure.name, structure.centroid);
  const std::optional<Vec3> located = document.location().point();
  if (located) places.emplace("needle", *located);
  if (std::exchange(located_, located) != located && located) go_to(*located);
  if (std::exchange(places_, places) != places) {
    place_list_->clear();
    for (const auto& [name, place] : places_) place_list_->addItem(text_of(name));
  }
  place_list_->setEnabled(!places_.empty());

  const QSignalBlocker quiet(threshold_);
  threshold_->setEnabled(!entry().options.material);
  const double range = std::max<double>(volume.grey_scale.per_hu * (volume.highest - volume.empty_value()), 1e-6);
  threshold_->setDecimals(std::max(0, 2 - static_cast<int>(std::floor(std::log10(range)))));
  threshold_->setRange(volume.grey_scale.stored_of(volume.empty_value()), volume.grey_scale.stored_of(volume.highest));
  threshold_->setSingleStep(range / 50);
  threshold_->setValue(entry().threshold.value_or(threshold_->minimum()));
  update();
}

}  // namespace rayfit::gui
