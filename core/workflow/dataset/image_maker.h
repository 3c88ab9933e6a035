#pragma once

#include "core/objective/label_grid.h"
#include "core/results/coco.h"
#include "core/simulation/spectrum.h"
#include "core/workflow/dataset/recipe.h"

namespace rayfit {

/// How one image of a training set is taken. The world has the CT's axes, and the isocentre at its origin.
struct TrainingImage {
  int index = 0;
  int subject = 0;
  Camera camera;
  Rigid world_from_volume;
  std::array<double, kVariedCount> drawn{};
  Exposure exposure;
  Beam beam{};
  std::vector<std::pair<std::size_t, Rigid>> tools;  ///< which, and where
  std::vector<Keypoint> landmarks;                   ///< one for each of the set's
};

/// Makes a recipe's images on a device. Image i is of CT i modulo their number, and depends on no other.
class ImageMaker {
 public:
  /// Reads the points and the tools.
  ImageMaker(DatasetRecipe recipe, TensorDevice& device, Warnings& warnings);

  [[nodiscard]] const DatasetRecipe& recipe() const { return recipe_; }
  /// Those of any CT.
  [[nodiscard]] const std::vector<std::string>& landmarks() const { return landmarks_; }
  /// All that the loaded CTs have or name. The masks are theirs and then, if the recipe has tools, one of those.
  [[nodiscard]] const std::vector<Label>& labels() const { return labels_; }
  [[nodiscard]] int masks() const { return static_cast<int>(labels_.size()) + (tools_.empty() ? 0 : 1); }

  /// Puts these CTs on the device, in place of any others.
  void load(std::span<const int> subjects, Warnings& warnings);

  /// Fills the device's memory with the images and their masks, and waits for that. Their CTs must be loaded.
  std::vector<TrainingImage> draw(std::span<const int> indices, float* images, std::uint8_t* masks,
                                  CallerStream stream);
  /// How many it draws at once.
  [[nodiscard]] std::size_t batch_size() const;

 private:
  struct Loaded {
    Grid grid;
    Eigen::AlignedBox3d bone;
    float least_mask_mm;
  };
  struct Tool {
    Grid grid;
    Vec3 centre;
  };

  [[nodiscard]] TrainingImage plan(int index) const;
  void draw_batch(std::span<const TrainingImage> batch, float* images, std::uint8_t* masks, CallerStream stream);
  void add_tools(std::span<const TrainingImage> batch, LabelCasts casts, CallerStream stream);

  DatasetRecipe recipe_;
  TensorDevice& device_;
  std::vector<std::map<std::string, Vec3>> points_;
  std::vector<std::string> landmarks_;
  std::vector<Tool> tools_;
  float least_tool_mm_ = HUGE_VALF;
  std::vector<Label> labels_;
  std::map<int, Loaded> loaded_;
  TensorBuffer<Task> tasks_;
  TensorBuffer<Beam> beams_;
  TensorBuffer<float> paths_;
  TensorBuffer<float> scratch_;
};

/// Adds one CT's labels to those of others. Refuses, for `file`, a number that has another name there.
void join_labels(std::vector<Label>& all, std::span<const Label> more, const Path& file);

}  // namespace rayfit
