/** Runs the command that its arguments spell. */
public class Parent {
    public static void main(String[] command) throws Exception {
        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        builder.environment().put("STARTED_BY", "Parent");
        System.exit(builder.start().waitFor());
    }
}
