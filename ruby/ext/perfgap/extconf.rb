# frozen_string_literal: true

require 'mkmf'

abort 'perfgap needs CRuby on Linux' unless RUBY_ENGINE == 'ruby' && RUBY_PLATFORM.include?('linux')

# One unit compiles several times as fast as its files would.
sources = File.join(__dir__, 'src')
File.write('perfgap_ruby.cpp', Dir.glob('**/*.cpp', base: sources).map { |file| %(#include "#{file}"\n) }.join)
$srcs = ['perfgap_ruby.cpp']

RbConfig::MAKEFILE_CONFIG['CXX'] = ENV.fetch('CXX', RbConfig::MAKEFILE_CONFIG['CXX'])
$INCFLAGS << ' -I$(srcdir)/src'
$CXXFLAGS = "-std=c++20 -O2 -DNDEBUG -fno-exceptions -fvisibility=hidden #{ENV.fetch('CXXFLAGS', '')}"
$DLDFLAGS << ' -static-libstdc++ -static-libgcc'
$DLDFLAGS << ' -Wl,--version-script=$(srcdir)/src/ruby_agent/exports.map,-z,nodelete,-z,now'
$libs << ' -lpthread -ldl'
create_makefile('perfgap/perfgap_ruby')
