# frozen_string_literal: true

# Parses the Ruby files that standard input names, and never runs them. Each name, and each record of the output, ends
# with a zero byte. A record is a letter and its text:
#
#   F                 the end of a file; X in place of a file that cannot be parsed
#   DFIRST LAST NAME  a method or a body, and its lines. All up to the next D belongs to it.
#   tLINE TEXT        a token, or a mark of the syntax with line 0
#   mNAME, fNAME      a method or file that it names, and a variable or constant
require 'ripper'

# Ripper's tree, in which a definition ends with its last line.
class Parser < Ripper::SexpBuilderPP
  attr_reader :freezes_strings

  %i[def defs class module sclass].each do |event|
    define_method(:"on_#{event}") { |*parts| [event, *parts, lineno] }
  end

  def on_qsymbols_new = [:symbols]
  def on_symbols_new = [:symbols]
  def on_stmts_add(list, statement) = statement == [:void_stmt] ? list : super

  def on_magic_comment(name, value)
    @freezes_strings = value.casecmp?('true') if name.tr('-', '_') == 'frozen_string_literal'
  end
end

# Questions about the nodes of that tree.
module Nodes
  MAKERS = { 'Module::new' => 'Module', 'Class::new' => 'Class', 'Struct::new' => 'Class', 'Data::define' => 'Class' }
           .freeze

  def token?(node) = node[0].is_a?(Symbol) && node[0].start_with?('@')

  def tokens(node, found = [])
    return found unless node.is_a?(Array)

    token?(node) ? found << node : node.each { |part| tokens(part, found) }
    found
  end

  def strings(node) = tokens(node).select { |token| token[0] == :@tstring_content }
  def last_line(token) = token[2][0] + token[1].b.count("\n")
  def text(token) = token[1].b.tr("\0", ' ')
  def line(node) = tokens(node).dig(0, 2, 0)
  def constant(node) = tokens(node).map { |token| text(token) }.join('::')

  def called_name(node)
    name = case node[0]
           when :vcall, :command then node[1]
           when :command_call then node[3]
           when :method_add_arg then node[1].last
           end
    name[1] if name.is_a?(Array)
  end

  def made_kind(node)
    return unless node[0] == :method_add_block

    call = node[1][0] == :method_add_arg ? node[1][1] : node[1]
    MAKERS[constant(call.values_at(1, 3))] if call[0] == :call && %i[var_ref top_const_ref].include?(call[1][0])
  end
end

# The records of one file. A definition's tokens leave out those of the definitions inside it.
class Outline
  include Nodes

  # `singleton` says whether `def name` makes a method of the owner itself.
  Scope = Struct.new(:records, :owner, :singleton)

  CALLS = %i[call command command_call fcall vcall field].freeze
  FIELDS = %i[@const @ivar @cvar @gvar].freeze
  LOADERS = %w[require require_relative load autoload].freeze
  EVALUATORS = %w[class_eval module_eval instance_eval].freeze

  def initialize(path)
    source = File.read(path, encoding: 'bom|utf-8')
    parser = Parser.new(source)
    tree = parser.parse
    raise SyntaxError if parser.error?

    @file = File.basename(path).b
    @freezes_strings = parser.freezes_strings
    @definitions = []
    @constants = {}.compare_by_identity
    define("<top (required)> (#{@file})", 1, source.b.count("\n") + 1, tree[1], Scope.new)
  end

  def to_s = "#{@definitions.join}F\0"

  private

  def define(name, first, last, parts, scope)
    scope.records = "D#{first} #{last} #{name}\0".b
    @definitions << scope.records
    parts.compact.each { |part| walk(part, scope) }
  end

  def walk(node, scope, parent = nil)
    return scope.records << "t0 #{node}\0" if node.is_a?(Symbol) || node.nil?
    return unless node.is_a?(Array)
    return add_token(node, scope, parent) if token?(node)

    case node[0]
    when :def, :defs then add_method(node, scope)
    when :class, :module, :sclass then add_body(node, scope)
    else add_syntax(node, scope)
    end
  end

  def add_token(token, scope, parent)
    text = text(token)
    scope.records << "t#{token[2][0]} #{text}\0"
    if FIELDS.include?(token[0])
      scope.records << "f#{text}#{'=' if parent == :var_field}\0"
    elsif token[0] == :@ident && CALLS.include?(parent)
      scope.records << "m#{text}#{'=' if parent == :field}\0"
    end
  end

  def add_syntax(node, scope)
    kind = node[0]
    start = scope.records.bytesize
    scope.records << "t0 frozen\0" if kind == :string_literal && @freezes_strings
    note_call(node, scope)
    inner = scope_of_block(node, scope)
    node.each { |part| walk(part, inner, kind) }
    scope.records << "t0 )\0" if scope.records.bytesize > start
  end

  def note_call(node, scope)
    case called_name(node)
    when 'module_function' then scope.singleton = true if node[0] == :vcall
    when *LOADERS then strings(node.last).each { |token| scope.records << "m#{text(token)}\0" }
    when *EVALUATORS then add_evaluated(node, scope)
    end
  end

  # The methods that a string defines are known by their lines alone. The string also counts for the code around it.
  def add_evaluated(call, scope)
    last = strings(call.last).last
    define("#{scope.owner}#(eval)", line(call), last_line(last), [call.last], scope.dup) if last
  end

  # Methods in the block of `Class.new` and the like belong to the new class, which a constant may give its name.
  def scope_of_block(node, scope)
    if node[0] == :assign && node[1][0] == :var_field && node[1][1][0] == :@const
      @constants[node[2]] = nested(node[1], scope)
    end
    kind = made_kind(node)
    kind ? Scope.new(scope.records, @constants[node] || "#<#{kind}>") : scope
  end

  def nested(name, scope) = [(scope.owner unless name[0] == :top_const_ref), constant(name)].compact.join('::')

  def owner_of(receiver, scope)
    name = constant(receiver)
    name == 'self' || scope.owner&.end_with?("::#{name}") ? scope.owner || '#<Object>' : name
  end

  def add_method(node, scope)
    *, name, parameters, body, last = node
    owner = node[0] == :defs ? owner_of(node[1], scope) : scope.owner || 'Object'
    separator = node[0] == :defs || scope.singleton ? '.' : '#'
    parameters = parameters[1] if parameters[0] == :paren
    define("#{owner}#{separator}#{text(name)}", line(name), last, [parameters, body], Scope.new(nil, scope.owner))
  end

  def add_body(node, scope)
    kind, name, *superclass, body, last = node
    singleton = kind == :sclass
    label = singleton ? 'singleton class' : "<#{kind}:#{text(tokens(name).last)}>"
    inner = Scope.new(nil, singleton ? owner_of(name, scope) : nested(name, scope), singleton)
    define("#{label} (#{@file})", line(name) || last, last, superclass + body.drop(1), inner)
  end
end

$stdout.binmode
$stdin.binmode.each_line("\0", chomp: true) do |path|
  print Outline.new(path)
rescue StandardError, SyntaxError, SystemStackError
  print "X\0"
end
