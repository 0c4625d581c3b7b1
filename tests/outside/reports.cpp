// Prints how many reports the first stream of a recording has.
#include <memory>

#include <oatrace/oatrace.h>

int main(int argc, char **argv)
{
	oatrace_stream_info info{};
	oatrace_file *opened;

	info.size = sizeof info;
	if (oatrace_file_open(argv[argc - 1], nullptr, &opened, nullptr) != OATRACE_OK)
		return 1;
	std::unique_ptr<oatrace_file, decltype(&oatrace_file_close)> file(opened, oatrace_file_close);

	if (oatrace_file_stream(file.get(), 0, &info, nullptr) != OATRACE_OK)
		return 1;
	printf("%llu\n", static_cast<unsigned long long>(info.reports));
}
