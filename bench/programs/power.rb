# frozen_string_literal: true

# How often does `diff` find added CPU time? The profiles are simulated, so their only noise is that of sampling.
require 'json'
require 'tmpdir'

SAMPLES = 3000
LAUNCHES = 8
TRIALS = 100
OTHER_METHODS = ('aa'..'zz').first(100).map { |name| "Shop.#{name}" }
RANDOM = Random.new(1)

# A count of samples is Poisson-distributed: it is the number of random arrivals within its mean.
def count_with_mean(mean)
  (0..).find { (mean += Math.log(1 - RANDOM.rand)).negative? }
end

def write_profiles(folder, side, share, added)
  shares = OTHER_METHODS.to_h { |name| [name, (1 - share) / OTHER_METHODS.size] }.merge('Shop.changed' => share + added)
  Array.new(LAUNCHES) do |launch|
    stacks = shares.map { |name, part| "Shop.main_[j];#{name}_[j] #{count_with_mean(SAMPLES * part)}\n" }
    File.join(folder, "#{side}#{launch}").tap { |path| File.write(path, stacks.join) }
  end
end

def found?(folder, share, added)
  command = ['perfgap', 'diff', *write_profiles(folder, 'a', share, 0), '--vs',
             *write_profiles(folder, 'b', share, added), '--work-a', '1', '--work-b', '1', '--format', 'json']
  symbols = JSON.parse(IO.popen(command, &:read)).dig('tables', 'symbols')
  symbols.any? { |row| row['name'] == 'Shop.changed' && row['significant'] }
end

Dir.mktmpdir do |folder|
  [0.01, 0.25].product([0.012, 0.02, 0.03]) do |share, added|
    found = TRIALS.times.count { found?(folder, share, added) }
    puts "#{added * 100}% more CPU time in a method that had #{share * 100}%: found in #{found} of #{TRIALS}"
  end
end
