# frozen_string_literal: true

# Writes a large profile of RDoc, which parses and renders a text. Arguments: stackprof or vernier, the folder, rounds.
require 'json'
require 'rdoc'

tool, folder, rounds = ARGV
require tool
text = "= Title\n\nSome *bold* and _slanted_ +code+, see https://example.org.\n\n* one\n* two\n  1. three\n\n" * 20
render = proc { Integer(rounds).times { RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) } }

if tool == 'vernier'
  Vernier.profile(out: "#{folder}/vernier.json", interval: 50, allocation_interval: 1, &render)
  exit
end

profile = StackProf.run(mode: :object, raw: true, &render)
File.binwrite("#{folder}/stackprof.dump", Marshal.dump(profile))
File.write("#{folder}/stackprof.json", JSON.generate(profile))

# The same stacks, each several times, in the shape that rbspy and py-spy write.
index = profile[:frames].keys.each_with_index.to_h
raw = profile[:raw]
stacks = []
until raw.empty?
  stacks << raw.shift(raw.shift).map(&index)
  raw.shift
end
stacks *= 4
frames = profile[:frames].values.map { |frame| frame.slice(:name, :file, :line) }
thread = { type: 'sampled', name: 'main', unit: 'seconds', startValue: 0, endValue: stacks.size * 0.01,
           samples: stacks, weights: [0.01] * stacks.size }
File.write("#{folder}/speedscope.json", JSON.generate(profiles: [thread], shared: { frames: }))
