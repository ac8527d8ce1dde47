/** How the shop spells a title. The folder {@code next} has a slower version. */
final class Titles {
    static String tidy(String title) {
        return title.strip();
    }
}
