// Reads and writes the files of docs/protocol.md. It returns the source, so only source-optimal passes.

#include <fstream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    std::string folder = argv[argc - 1], format, penalty;
    std::ifstream in(folder + "/problem.txt");
    int version, n, d;
    double lam, near, far;
    in >> format >> version >> n >> d >> lam >> near >> far >> penalty;
    if (!in || version != 1) return 1;
    std::vector<double> X(n * d), y(n), source(d * d);
    for (auto* block : {&X, &y, &source})
        for (double& value : *block) in >> value;

    std::vector<double> M = source;  // Solve here.

    std::ofstream out(folder + "/M.txt");
    out.precision(17);
    for (int k = 0; k < d * d; ++k) out << M[k] << (k % d == d - 1 ? '\n' : ' ');
}
