/** The next version, which also tidies each word. */
final class Titles {
    static String tidy(String title) {
        String tidied = title.strip();
        for (String word : new String[] {"a", "an", "and", "at", "by", "for", "in", "of", "on", "or", "the", "to"}) {
            tidied = tidied.replaceAll("(?i)(?<=\\w)\\s+" + word + "\\b", " " + word);
        }
        return tidied;
    }
}
