% The accelerated dual method of dual.py, as an Octave program that follows docs/protocol.md:
%
%     mhtl-cvx conform --command "octave-cli --norc --no-history --quiet examples/solvers/dual_octave.m"

1;  % This file is a script, though it begins with functions.

function [M, r] = best_metric(alpha, source, pull, D, s, gamma)
  B = source - pull * D' * (D .* (alpha .* s));
  [V, E] = eig((B + B') / 2);
  M = V * max(E, 0) * V';
  r = s .* (sum((D * M) .* D, 2) - gamma);
end

function M = solve_dual(X, y, source, lam, margins)
  tol = 1e-8;
  max_steps = 50000;
  n = size(X, 1);
  [i, j] = find(triu(true(n), 1));
  D = X(i, :) - X(j, :);
  same = y(i) == y(j);
  s = 2 * same - 1;
  gamma = margins(1) * same + margins(2) * ~same;
  w = 2 / n^2;
  pull = w / (2 * lam);

  row_sums = sum((D * (D' * D)) .* D, 2);  % of the matrix (d_p' * d_q)^2, which bounds the Hessian
  row_sums(row_sums <= 0) = 1e-12;
  step = 1 ./ (pull * row_sums);

  alpha = zeros(size(s));
  ahead = alpha;
  momentum = 1;
  for t = 1:max_steps
    [M, r] = best_metric(alpha, source, pull, D, s, gamma);
    loss = w * sum(max(r, 0));
    if loss - w * alpha' * r <= tol * (loss + lam * norm(M - source, 'fro')^2)
      break
    end
    [~, r] = best_metric(ahead, source, pull, D, s, gamma);
    new = min(max(ahead + step .* r, 0), 1);
    if ((new - ahead) ./ step)' * (new - alpha) < 0
      momentum = 1;  % The momentum points downhill: restart.
    end
    last = momentum;
    momentum = (1 + sqrt(1 + 4 * last^2)) / 2;
    ahead = new + (last - 1) / momentum * (new - alpha);
    alpha = new;
  end
end

folder = argv(){end};
problem = load(fullfile(folder, 'problem.mat'));
assert(problem.version == 1, 'this solver is for version 1: the hinge on all pairs');
started = tic;
M = solve_dual(problem.X, problem.y, problem.source, problem.lam, problem.margins);
seconds = toc(started);
save('-v7', fullfile(folder, 'M.mat'), 'M');
dlmwrite(fullfile(folder, 'seconds.txt'), seconds);
