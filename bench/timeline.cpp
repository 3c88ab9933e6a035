#include <fmt/format.h>

#include <map>

#include "bench/measurements.h"
#include "bench/workload.h"
#include "cuda/cuda_device.h"

namespace rayfit::bench {

std::string draw_timeline(Device& gpu) {
  auto& timed = dynamic_cast<CudaDevice&>(gpu);
  Workload work(gpu, kLargeVolume, 256);
  for (int warm_up = 0; warm_up < 50; ++warm_up) work.differentiate();
  timed.begin_timeline();
  work.differentiate();
  const std::vector<StreamSpan> spans = timed.end_timeline();

  const double end = std::ranges::max(spans, {}, &StreamSpan::end_microseconds).end_microseconds;
  const auto x_of = [&](double microseconds) { return 70 + 620 * microseconds / end; };
  const auto text = [](double x, int y, const std::string& words) {
    return fmt::format("<text x='{:.1f}' y='{}'>{}</text>\n", x, y, words);
  };
  const std::map<std::string, const char*> colours{{"upload", "#999"}, {"ray cast", "#0072b2"}, {"metric", "#e69f00"}};
  const auto bar = [&](double x, int y, double width, int height, const std::string& name) {
    return fmt::format("<rect x='{:.1f}' y='{}' width='{:.1f}' height='{}' fill='{}'/>\n", x, y, width, height,
                       colours.at(name));
  };
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 150' font-family='sans-serif' font-size='12'>\n<rect "
      "width='720' height='150' fill='white'/>\n";
  for (const StreamSpan& span : spans) {
    svg += bar(x_of(span.begin_microseconds), 32 + 38 * (span.stream == spans[0].stream ? 0 : 1),
               x_of(span.end_microseconds) - x_of(span.begin_microseconds), 30, span.name);
  }
  for (const int stream : {0, 1}) svg += text(8, 52 + 38 * stream, fmt::format("stream {}", stream));
  for (int tick = 0; tick < end; tick += end < 400 ? 25 : 250)
    svg += text(x_of(tick) - 2, 116, fmt::format("| {} µs", tick));
  double x = 70;
  for (const char* name : {"upload", "ray cast", "metric"}) {
    svg += bar(x, 130, 12, 12, name) + text(x + 16, 140, name);
    x += 100;
  }
  return svg + text(70, 20, "One two-view step with its gradient on " + gpu.description()) + "</svg>\n";
}

}  // namespace rayfit::bench
